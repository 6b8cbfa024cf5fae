// Rows on their way to a writer. Making lines of CSV is slow, so the thread that has the rows does it.
#pragma once

#include <string>
#include <vector>

#include "config/job.h"
#include "io/source/cells.h"

namespace coppice {

class RowBatch {
 public:
  RowBatch() = default;
  RowBatch(TableFormat format, std::vector<Cells> columns);  // at least one, of one length

  void serialize(auto& archive) { archive(lines_, line_starts_, columns_); }

  size_t rows() const { return columns_.empty() ? line_starts_.size() - 1 : columns_[0].size(); }
  int64_t bytes() const;  // about

  void append(const RowBatch& from, size_t begin, size_t end);

  const std::string& lines() const { return lines_; }          // for CSV
  std::span<const Cells> columns() const { return columns_; }  // for the other formats

 private:
  std::string lines_;
  std::vector<size_t> line_starts_ = {0};  // and the end of the last
  std::vector<Cells> columns_;
};

// `to` has the kind of `from`.
void append_rows(Cells& to, const Cells& from, size_t begin, size_t end);

int64_t bytes_held(std::span<const Cells> columns);  // about

}  // namespace coppice
