// Rows of bits, as molecules have. A rare molecule has a motif of bits that usually makes it bind a target.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "generate/draws.h"
#include "generate/outputs.h"
#include "io/convert/entry_offsets.h"
#include "io/convert/parallel_write.h"

namespace coppice {
namespace {

using Form = StoredMember::Form;

constexpr int64_t default_bits = 2048;
constexpr int64_t lane_bits = 1 << 24;
constexpr std::array label_names = {"y", "BRD4", "HSA", "sEH"};

struct Molecules {
  RowEntries bits;
  std::array<std::vector<int8_t>, label_names.size()> labels;
};

class Fingerprints {
 public:
  explicit Fingerprints(const Generation& generation)
      : seed_(generation.seed), width_(generation.features.value_or(default_bits)) {
    Draws problem(0);
    for (auto& of_label : motifs_) {
      for (Motif& motif : of_label) std::ranges::generate(motif, [&] { return problem.below(width_); });
    }
  }

  int64_t width() const { return width_; }
  int64_t lane_rows() const { return divide_up(lane_bits, std::max(width_, default_bits)); }

  Molecules molecules(RowRange rows) const {
    Molecules made;
    BitRow bits(width_);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      Draws draws(generated_key(seed_, row));
      for (size_t label = 0; label < label_names.size(); ++label) {
        made.labels[label].push_back(plant_motif(label, draws, bits) ? 1 : 0);
      }
      const auto wanted =
          static_cast<int64_t>(static_cast<double>(width_) * (0.01 + 0.03 * draws.unit()) + 0.5);
      while (bits.count < wanted) {
        // Some fragments are in most molecules, and most in few. The stride scatters the common ones.
        const double rarity = draws.unit();
        bits.set(static_cast<int64_t>(rarity * rarity * static_cast<double>(width_)) * 8'388'617 % width_);
      }
      bits.move_to(made.bits);
    }
    return made;
  }

 private:
  using Motif = std::array<int, 3>;

  struct BitRow {
    explicit BitRow(int64_t width) : words(divide_up<int64_t>(width, 64)) {}

    void set(int64_t bit) {
      const uint64_t mask = uint64_t{1} << (bit % 64);
      count += (words[bit / 64] & mask) == 0 ? 1 : 0;
      words[bit / 64] |= mask;
    }

    void move_to(RowEntries& rows) {
      for (size_t at = 0; at < words.size(); ++at) {
        for (uint64_t& word = words[at]; word != 0; word &= word - 1) {
          rows.add(static_cast<int32_t>(at * 64) + std::countr_zero(word));
        }
      }
      rows.end_row();
      count = 0;
    }

    std::vector<uint64_t> words;
    int64_t count = 0;
  };

  // Returns the label: 0.6 % have a motif, 3 in 4 of those bind, and so do a few others. Decoys have most of
  // one.
  bool plant_motif(size_t label, Draws& draws, BitRow& bits) const {
    const double kind = draws.unit();
    const bool is_whole = kind < 0.006;
    if (kind < 0.02) {
      const Motif& motif = draws.among(motifs_[label]);
      const int lacking = is_whole ? -1 : draws.among(motif);
      for (const int bit : motif) {
        if (bit != lacking) bits.set(bit);
      }
    }
    return draws.chance(is_whole ? 0.75 : 0.0005);
  }

  uint64_t seed_;
  int64_t width_;
  std::array<std::array<Motif, 3>, label_names.size()> motifs_{};
};

std::string libsvm_lines(const Molecules& molecules) {
  fmt::memory_buffer text;
  for (size_t row = 0, entry = 0; row < molecules.bits.ends.size(); ++row) {
    text.push_back(molecules.labels[0][row] == 1 ? '1' : '0');
    for (; entry < static_cast<size_t>(molecules.bits.ends[row]); ++entry) {
      fmt::format_to(fmt::appender(text), " {}:1", molecules.bits.columns[entry]);
    }
    text.push_back('\n');
  }
  return fmt::to_string(text);
}

void write_bits(const Rounds& rounds, const Generation& generation, const Fingerprints& fingerprints,
                Form form) {
  std::vector<StoredMember> members = {
      {.form = form, .name = "X", .type = StoredType::uint8, .width = fingerprints.width()}};
  for (const char* name : label_names) members.push_back({.name = name, .type = StoredType::int8});
  WritePass pass{cut_rows(own_share(rounds.comm, generation.rows), fingerprints.lane_rows()),
                 fingerprints.lane_rows()};

  std::vector<int64_t> entries(pass.tasks.size());
  Rounds writing = rounds;
  if (form == Form::sparse) {
    const Rounds counting{rounds.comm, rounds.threads,
                          [&](double fraction) { rounds.progress(fraction / 2); }};
    counting.run(pass.tasks, pass.lane_rows, [&](const LaneRows& some) {
      entries[some.task] = fingerprints.molecules(some.rows).bits.ends.back();
    });
    members[0].entries = count_entries_before(rounds.comm, pass.tasks, entries);
    writing.progress = [&](double fraction) { rounds.progress((1 + fraction) / 2); };
  }
  pass.encode = [&](const LaneRows& some, std::vector<StoredSlice>& slices) {
    const Molecules molecules = fingerprints.molecules(some.rows);
    molecules.bits.store(members[0], 0, some.rows.begin, entries[some.task], slices);
    if (form == Form::sparse)
      slices.push_back(
          {.first = entries[some.task], .bytes = Bytes(molecules.bits.columns.size(), std::byte{1})});
    for (size_t label = 0; label < label_names.size(); ++label) {
      const auto bytes = std::as_bytes(std::span(molecules.labels[label]));
      slices.push_back(
          {.member = label + 1, .first = some.rows.begin, .bytes = {bytes.begin(), bytes.end()}});
    }
  };
  write_table_in_parallel(writing, generation.output, generation.rows, members, std::span(&pass, 1));
}

std::string format_of(const Generation& generation) {
  const std::string extension = output_extension(generation);
  if (extension == "h5" || extension == "hdf5") return chosen_format(generation, {"packed", "csr"});
  if (extension == "libsvm" || extension == "svm" || extension == "txt")
    return chosen_format(generation, {"libsvm"});
  if (extension.empty()) return chosen_format(generation, {"packed", "csr", "libsvm"});
  throw InputError("fingerprints are not written as .{}; give an --output that ends in .h5 or .libsvm",
                   extension);
}

}  // namespace

std::string generate_fingerprints(const Rounds& rounds, const Generation& generation) {
  refuse_flag(generation.years.has_value(), "--years", "fingerprints");
  refuse_flag(generation.part_rows.has_value(), "--part-rows", "fingerprints, which are one file");
  const std::string format = format_of(generation);
  const Fingerprints fingerprints(generation);
  if (format == "packed" && fingerprints.width() % 8 != 0) {
    throw InputError("--features {} does not fill whole bytes; give a multiple of 8, or --format csr",
                     fingerprints.width());
  }
  prepare_new_file(rounds.comm, generation.output);
  if (format == "libsvm") {
    write_lines(rounds, generation, "", fingerprints.lane_rows(),
                [&](RowRange rows) { return libsvm_lines(fingerprints.molecules(rows)); });
  } else {
    write_bits(rounds, generation, fingerprints, format == "csr" ? Form::sparse : Form::bits);
  }
  return fmt::format("one {} file", format);
}

}  // namespace coppice
