#include "io/parquet/stripe.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "kernels/api/portable.h"

namespace coppice {
namespace {

constexpr int64_t stripe_bytes_per_leaf = 512 << 10;
constexpr int64_t most_stripe_bytes = 32 << 20;
constexpr int64_t typical_word_bytes = 32;  // a cell's share of a word list
constexpr int64_t tile_bytes = 128 << 10;
constexpr int64_t line_floats = 16;

// Between stripes, readers keep their pages up to this sum, and the others decode theirs again.
constexpr int64_t kept_page_bytes = 16 << 20;
// Where that would repeat too much work, more memory goes to keeping the pages or, if most do not fit even
// so, to longer stripes.
constexpr int64_t most_repeated_decoding = 6;
constexpr int64_t most_bytes = 256 << 20;

struct PageBudget {
  int64_t kept_bytes = 0;
  int64_t costly_bytes = 0;  // kept or not

  bool keeps(int64_t bytes, bool is_costly) {
    if (is_costly) costly_bytes += bytes;
    if (kept_bytes > 0 && kept_bytes + bytes > (is_costly ? most_bytes : kept_page_bytes)) return false;
    kept_bytes += bytes;
    return true;
  }
};

using Four [[gnu::vector_size(16)]] = float;

Four load(const float* from) {
  Four four;
  std::memcpy(&four, from, sizeof four);
  return four;
}

void store(float* to, Four four) { std::memcpy(to, &four, sizeof four); }
Four zip_low(Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; }
Four zip_high(Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; }

// [column][row], with columns `from_step` apart, into [row][column], with rows `to_step` apart.
void transpose(const float* from, int64_t from_step, int64_t columns, int64_t rows, float* to,
               int64_t to_step) {
  int64_t column = 0;
  for (; column + 4 <= columns; column += 4) {
    for (int64_t row = 0; row + 4 <= rows; row += 4) {
      const float* in = from + column * from_step + row;
      const Four a = load(in);
      const Four b = load(in + from_step);
      const Four c = load(in + 2 * from_step);
      const Four d = load(in + 3 * from_step);
      float* out = to + row * to_step + column;
      store(out, zip_low(zip_low(a, c), zip_low(b, d)));
      store(out + to_step, zip_high(zip_low(a, c), zip_low(b, d)));
      store(out + 2 * to_step, zip_low(zip_high(a, c), zip_high(b, d)));
      store(out + 3 * to_step, zip_high(zip_high(a, c), zip_high(b, d)));
    }
  }
  for (int64_t c = 0; c < columns; ++c) {
    for (int64_t row = c < column ? rows - rows % 4 : 0; row < rows; ++row) {
      to[row * to_step + c] = from[c * from_step + row];
    }
  }
}

}  // namespace

StripePlan::StripePlan(const ParquetLayout& layout, std::span<const size_t> features,
                       std::span<const uint8_t> as_words)
    : feature_count(std::ssize(features)) {
  std::map<std::pair<int, bool>, int64_t> part_of;
  int64_t row_bytes = 0;
  for (int64_t feature = 0; feature < feature_count; ++feature) {
    const auto [leaf, column] = layout.column(features[feature]);
    const Part wanted{leaf, !as_words.empty() && as_words[feature] != 0, layout.of_leaf(leaf).columns()};
    const auto [known, is_new] = part_of.try_emplace({leaf, wanted.as_words}, std::ssize(parts));
    if (is_new) {
      parts.push_back(wanted);
      row_bytes += wanted.columns * (wanted.as_words ? typical_word_bytes : int64_t{sizeof(float)});
    }
    const int64_t part = known->second;
    const auto continues = [&](const Run& run) {
      return wanted.columns == 1 ? parts[run.part].columns == 1 && part == run.part + run.count
                                 : part == run.part && column == run.column + run.count;
    };
    if (runs.empty() || !continues(runs.back())) runs.push_back({feature, 0, part, column});
    ++runs.back().count;
  }
  const int64_t bytes = std::min(most_stripe_bytes, std::ssize(parts) * stripe_bytes_per_leaf);
  most_rows = parts.empty() ? tile_bytes : std::max<int64_t>(1, bytes / row_bytes);
}

void Stripe::start(const ParquetLayout& layout, const StripePlan& plan, int group) {
  plan_ = &plan;
  group_end_ = layout.file().group_starts()[group + 1];
  rows_ = {};
  most_rows_ = plan.most_rows;
  readers_.clear();
  for (const StripePlan::Part& part : plan.parts) readers_.emplace_back(layout, group, part.leaf);
  words_.resize(plan.parts.size());
  words_of_feature_.clear();
  for (const StripePlan::Run& run : plan.runs) {
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t part = run.part + (plan.parts[run.part].columns == 1 ? i : 0);
      if (!plan.parts[part].as_words) continue;
      words_of_feature_.resize(plan.feature_count);
      words_of_feature_[run.feature + i] = &words_[part].words();
    }
  }
}

void Stripe::decode_from(int64_t row, std::span<const double> missing, LeafMemory& memory) {
  const int64_t left = group_end_ - row;
  const RowRange rows{row, row + divide_up(left, divide_up(left, most_rows_))};
  rows_ = {};
  offsets_.assign(1, 0);
  for (const StripePlan::Part& part : plan_->parts) {
    // An odd number of cache lines, so that neighbours do not fall on the same sets.
    offsets_.push_back(offsets_.back() +
                       (divide_up(rows.size() * part.columns, line_floats) | 1) * line_floats);
  }
  if (std::ssize(values_) < offsets_.back()) {
    values_ = std::vector<float>();  // never both at once
    values_.resize(offsets_.back());
  }

  PageBudget budget;
  for (size_t p = 0; p < readers_.size(); ++p) {
    const StripePlan::Part& part = plan_->parts[p];
    if (part.as_words) {
      words_[p].clear();
      readers_[p].read_words(rows, missing, memory, words_[p], &values_[offsets_[p]]);
    } else {
      readers_[p].read_numbers(rows, missing, memory, &values_[offsets_[p]]);
    }
    ChunkReader& chunk = readers_[p].chunk();
    const bool is_costly =
        most_rows_ == plan_->most_rows &&
        chunk.values_to_decode_again() > most_repeated_decoding * rows.size() * part.columns;
    if (rows.end == group_end_ || !budget.keeps(chunk.held_bytes(), is_costly)) chunk.park();
  }
  if (budget.costly_bytes > 2 * most_bytes) {
    most_rows_ *= most_bytes / most_stripe_bytes;
    for (LeafReader& reader : readers_) reader.chunk().park();
  }
  rows_ = rows;
}

void Stripe::fill_tile(RowRange rows, float* tile) const {
  const int64_t width = plan_->feature_count;
  for (const StripePlan::Run& run : plan_->runs) {
    const int64_t columns = plan_->parts[run.part].columns;
    const float* from = &values_[offsets_[run.part] + (rows.begin - rows_.begin) * columns + run.column];
    if (columns == 1) {
      transpose(from, offsets_[run.part + 1] - offsets_[run.part], run.count, rows.size(), tile + run.feature,
                width);
      continue;
    }
    for (int64_t row = 0; row < rows.size(); ++row) {
      std::copy_n(from + row * columns, run.count, tile + row * width + run.feature);
    }
  }
}

void Stripe::read(RowRange rows, std::span<const double> missing, LeafMemory& memory,
                  std::vector<float>& tile, const TileSink& sink) {
  const int64_t row_bytes = std::max<int64_t>(1, plan_->feature_count) * int64_t{sizeof(float)};
  const int64_t tile_rows = divide_up(divide_up(tile_bytes, row_bytes), line_floats) * line_floats;
  for (int64_t row = rows.begin; row < rows.end;) {
    if (row < rows_.begin || row >= rows_.end) decode_from(row, missing, memory);
    const RowRange some{row, std::min({row + tile_rows, rows_.end, rows.end})};
    tile.resize(std::max<size_t>(tile.size(), some.size() * plan_->feature_count));
    fill_tile(some, tile.data());
    sink({.rows = some, .values = tile.data(), .words = words_of_feature_});
    row = some.end;
  }
}

}  // namespace coppice
