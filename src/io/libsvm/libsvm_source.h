// Reads chosen columns of one LIBSVM file, the features as sparse tiles.
#pragma once

#include <memory>

#include "io/text/text_scan.h"

namespace coppice {

struct LibsvmFile {
  TextFile text;
  TextIndex index;
  // Over all files of the input.
  std::int64_t features = 0;
  bool has_labels = false;
  bool has_queries = false;
  bool has_whole_labels = true;
  bool has_whole_values = true;
  std::shared_ptr<const TextRecord> record;
};

// A column is a feature's index or one of these.
inline constexpr std::int64_t libsvm_label = -1;
inline constexpr std::int64_t libsvm_query = -2;

std::unique_ptr<RowSource> make_libsvm_source(std::shared_ptr<const LibsvmFile> file,
                                              const ColumnRequest& request,
                                              std::vector<std::int64_t> features,
                                              std::vector<std::int64_t> exact);

}  // namespace coppice
