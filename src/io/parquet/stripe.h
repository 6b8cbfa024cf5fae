// Turns the columns of a row group into tiles of rows, in bounded memory however wide or long it is.
//
// Each leaf in turn decodes a stripe of rows, so that only its own page and dictionary need be at hand. Tiles
// are then cut from the stripe.
#pragma once

#include "io/parquet/leaf_reader.h"

namespace coppice {

// Which leaves to read for some features, and where their columns go.
struct StripePlan {
  struct Part {
    int leaf = 0;
    bool as_words = false;
    int64_t columns = 1;
  };

  // Consecutive features that are consecutive columns of one part, or consecutive parts of one column.
  struct Run {
    int64_t feature = 0;
    int64_t count = 0;
    int64_t part = 0;
    int64_t column = 0;
  };

  StripePlan(const ParquetLayout& layout, std::span<const size_t> features,
             std::span<const uint8_t> as_words);

  std::vector<Part> parts;
  std::vector<Run> runs;
  int64_t feature_count = 0;
  int64_t most_rows = 1;  // of a stripe, unless pages are very long
};

// One thread's. It keeps its memory from one row group to the next.
class Stripe {
 public:
  // The layout and the plan outlive the reads.
  void start(const ParquetLayout& layout, const StripePlan& plan, int group);
  void stop() { readers_.clear(); }

  // The rows lie in the row group.
  void read(RowRange rows, std::span<const double> missing, LeafMemory& memory, std::vector<float>& tile,
            const TileSink& sink);

 private:
  void decode_from(int64_t row, std::span<const double> missing, LeafMemory& memory);
  void fill_tile(RowRange rows, float* tile) const;

  const StripePlan* plan_ = nullptr;
  int64_t group_end_ = 0;
  int64_t most_rows_ = 1;
  std::vector<LeafReader> readers_;  // by part
  std::vector<WordList> words_;      // by part
  std::vector<const std::vector<std::string>*> words_of_feature_;
  RowRange rows_;
  std::vector<float> values_;     // [part][row][column]
  std::vector<int64_t> offsets_;  // of each part in `values_`
};

}  // namespace coppice
