// The smallest exact form of a single column, and its values in that form.
#pragma once

#include <limits>
#include <set>

#include "comm/bytes.h"
#include "io/convert/stored_table.h"
#include "io/source/cells.h"

namespace coppice {

// Stands for missing among 64-bit integers, whose extremes often mean something.
inline constexpr int64_t spare_value = std::numeric_limits<int64_t>::min() + 0x636f7070696365;

// What a column holds. It does not depend on the order in which cells are added, nor on who adds them.
class ColumnSurvey {
 public:
  static bool is_needed(CellKind kind, Measure measure) {
    return (kind != CellKind::float32 && kind != CellKind::float64) || measure.quantity != Quantity::number;
  }

  void add(const Cells& cells);
  void put(ByteWriter& writer) const;
  void merge(ByteReader& reader);  // what another survey has put

  // Fills in the form, the type and what goes with them. Throws InputError.
  void decide(CellKind kind, StoredMember& member) const;

 private:
  struct Facts {
    int64_t lowest = std::numeric_limits<int64_t>::max();  // for uint64, of its bits
    int64_t highest = std::numeric_limits<int64_t>::min();
    size_t rows = 0;
    size_t text_bytes = 0;
    size_t longest_text = 1;
    bool has_fractions = false;
    bool has_missing = false;
    bool has_zero_byte = false;
    bool has_spare_value = false;
    bool has_many_words = false;
  };

  void add_word(const std::string& word);
  void decide_text(StoredMember& member) const;

  Facts facts_;
  std::set<std::string> words_;
  size_t enum_bytes_ = 0;
};

Bytes encode_column(const StoredMember& member, const Cells& cells);

}  // namespace coppice
