#include "table/table_categories.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "io/source/data_limits.h"
#include "io/source/memory_limit.h"
#include "table/category_coder.h"
#include "table/table_pass.h"
#include "table/table_runs.h"

namespace coppice {
namespace {

using Counts = std::unordered_map<std::string, int64_t>;

constexpr double message_share = 0.4;  // of counting_bytes; the rest is for a table of counts

void check_count(const std::string& name, size_t values) {
  if (values <= max_category_count) return;
  throw InputError(
      "{} has more than 2^24 distinct values, the limit for a category; it looks like an id, so leave it out "
      "with data.drop",
      in_quotes(name));
}

// Refuses an id before it outgrows the memory. `bytes` are the counting_bytes of each feature's words, of
// which `share` is still to be taken.
void require_room_for(const Reading& reading, std::span<const std::string> names,
                      std::span<const int64_t> bytes, double share) {
  const int64_t all = std::reduce(bytes.begin(), bytes.end());
  if (all < reading.memory_bytes / 32) return;  // then they are not the cause
  const std::string& largest = names[std::ranges::max_element(bytes) - bytes.begin()];
  require_room(reading, std::llround(share * static_cast<double>(all)),
               fmt::format("counting the distinct values of {}", in_quotes(largest)),
               "if it is an id or free text, leave it out with data.drop");
}

// One thread's counts, by feature.
class Tally {
 public:
  explicit Tally(const Table& table)
      : counts(table.feature_names().size()), bytes(counts.size()), names_(&table.feature_names()) {}

  // Each word is hashed once for a tile, not once for a cell.
  void add(const Tile& tile) {
    for (size_t feature = 0; feature < counts.size(); ++feature) {
      const std::vector<std::string>& words = *tile.words[feature];
      times_.resize(std::max(times_.size(), words.size()));
      for (int64_t row = 0; row < tile.rows.size(); ++row) {
        const float value = tile.values[row * counts.size() + feature];
        if (std::isnan(value)) continue;
        const auto position = static_cast<size_t>(value);
        if (times_[position]++ == 0) present_.push_back(position);
      }
      for (const size_t position : present_) {
        const auto [entry, is_new] = counts[feature].try_emplace(words[position]);
        entry->second += std::exchange(times_[position], 0);
        if (is_new) bytes[feature] += counting_bytes(entry->first);
      }
      present_.clear();
      check_count((*names_)[feature], counts[feature].size());
    }
  }

  std::vector<Counts> counts;
  std::vector<int64_t> bytes;  // their counting_bytes

 private:
  const std::vector<std::string>* names_;
  std::vector<int32_t> times_;
  std::vector<size_t> present_;
};

std::vector<Tally> count_own_rows(const Reading& reading, const Table& table) {
  std::vector<Tally> tallies(reading.threads, Tally(table));
  TablePass pass{rows_read_by(table.read_runs(), reading.comm.rank()), "counting categories"};
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int lane) {
    table.stream_uncoded(step, buffers, [&](const Tile& tile) { tallies[lane].add(tile); });
    require_room_for(reading, table.feature_names(), tallies[lane].bytes, message_share);
  };
  pass.step_rows = 1 << 13;
  run_pass(reading, table, pass);
  return tallies;
}

void put_count(ByteWriter& writer, size_t feature, const std::string& word, int64_t count) {
  writer.put(static_cast<uint32_t>(feature), word, count);
}

template <class Take>
void take_counts(std::vector<Bytes> messages, const Take& take) {
  for (Bytes& message : messages) {
    for (ByteReader reader(message); !reader.done();) {
      const auto feature = reader.get<uint32_t>();
      std::string word = reader.get<std::string>();
      take(feature, std::move(word), reader.get<int64_t>());
    }
    message = Bytes();
  }
}

// Collective. A word's hash names the rank that adds up its counts, so no rank gets a word from all ranks
// unless it owns it.
std::vector<Counts> sum_at_owners(const Reading& reading, std::span<const std::string> names,
                                  std::vector<Tally> tallies, std::span<const uint8_t> are_text,
                                  std::span<const double> missing, bool& has_trimmed) {
  Comm& comm = reading.comm;
  std::vector<Counts> own(are_text.size());
  std::vector<int64_t> bytes(own.size());
  for (size_t feature = 0; feature < own.size(); ++feature) {
    for (Tally& tally : tallies) {
      // The entries are moved, so that no word is held twice.
      for (Counts counts = std::exchange(tally.counts[feature], {}); !counts.empty();) {
        Counts::node_type entry = counts.extract(counts.begin());
        std::string value = category_spelling(entry.key(), are_text[feature] != 0, missing);
        if (value != entry.key()) {
          has_trimmed = has_trimmed || are_text[feature] != 0;
          entry.key() = std::move(value);
        }
        const auto moved = own[feature].insert(std::move(entry));
        if (moved.inserted) {
          bytes[feature] += counting_bytes(moved.position->first);
        } else {
          moved.position->second += moved.node.mapped();
        }
      }
    }
    own[feature].erase("");
  }
  comm.agree([&] { require_room_for(reading, names, bytes, message_share); });

  std::vector<ByteWriter> writers(comm.size());
  for (size_t feature = 0; feature < own.size(); ++feature) {
    for (const auto& [word, count] : std::exchange(own[feature], {})) {
      put_count(writers[XXH3_64bits(word.data(), word.size()) % writers.size()], feature, word, count);
    }
  }
  return_freed_memory();
  std::vector<Bytes> messages(writers.size());
  std::ranges::transform(writers, messages.begin(), &ByteWriter::take);
  std::vector<Counts> sums(are_text.size());
  take_counts(comm.all_to_all(std::move(messages)), [&](size_t feature, std::string word, int64_t count) {
    sums[feature][std::move(word)] += count;
  });
  return sums;
}

using CountedWords = std::vector<std::pair<std::string, int64_t>>;

// Collective.
std::vector<CountedWords> gather_sums(const Reading& reading, std::vector<Counts> sums,
                                      std::span<const std::string> names) {
  Comm& comm = reading.comm;
  std::vector<int64_t> distinct(sums.size());
  std::vector<int64_t> bytes(sums.size());
  ByteWriter writer;
  for (size_t feature = 0; feature < sums.size(); ++feature) {
    for (const auto& [word, count] : std::exchange(sums[feature], {})) {
      put_count(writer, feature, word, count);
      ++distinct[feature];
      bytes[feature] += counting_bytes(word);
    }
  }
  return_freed_memory();
  comm.sum(distinct);
  comm.sum(bytes);
  for (size_t feature = 0; feature < sums.size(); ++feature) check_count(names[feature], distinct[feature]);
  comm.agree([&] { require_room_for(reading, names, bytes, 1 - message_share / comm.size()); });

  std::vector<CountedWords> all(sums.size());
  for (size_t feature = 0; feature < all.size(); ++feature) all[feature].reserve(distinct[feature]);
  take_counts(comm.all_gather(writer.take()), [&](size_t feature, std::string word, int64_t count) {
    all[feature].emplace_back(std::move(word), count);
  });
  return all;
}

Categories dictionary_of(CountedWords words, size_t most_codes) {
  std::ranges::sort(words);
  std::vector<size_t> own_code(words.size());
  std::iota(own_code.begin(), own_code.end(), 0);
  if (words.size() > most_codes) {
    std::ranges::nth_element(own_code, own_code.begin() + most_codes - 1, {},
                             [&](size_t word) { return std::pair(-words[word].second, word); });
    own_code.resize(most_codes - 1);
    std::ranges::sort(own_code);
  }
  Categories categories{.code_count = static_cast<int32_t>(std::min(words.size(), most_codes))};
  categories.codes.assign(words.size(), static_cast<uint8_t>(most_codes - 1));
  for (size_t code = 0; code < own_code.size(); ++code) categories.codes[own_code[code]] = code;
  categories.values.reserve(words.size());
  for (auto& counted : words) categories.values.push_back(std::move(counted.first));
  return categories;
}

void report_pooling(const std::string& name, const CountedWords& words, int most_codes, Log& log) {
  if (std::ssize(words) <= most_codes) return;
  int64_t rows = 0;
  for (const auto& counted : words) rows += counted.second;
  if (2 * std::ssize(words) > rows) {
    log.warn(fmt::format(
        "{} has {} distinct values in {}, so it looks like an id or free text; leave it out with data.drop",
        in_quotes(name), count_text(std::ssize(words)), count_text(rows, "row")));
  } else {
    log.note(fmt::format("{} has {} categories; all but the {} commonest count as one", in_quotes(name),
                         count_text(std::ssize(words)), most_codes - 1));
  }
}

}  // namespace

AgreedCategories agree_on_categories(const Reading& reading, const Table& table,
                                     std::span<const uint8_t> are_text, std::span<const double> missing,
                                     int most_codes) {
  Comm& comm = reading.comm;
  bool has_trimmed = false;
  std::vector<CountedWords> words =
      gather_sums(reading,
                  sum_at_owners(reading, table.feature_names(), count_own_rows(reading, table), are_text,
                                missing, has_trimmed),
                  table.feature_names());
  std::vector<Categories> all;
  all.reserve(words.size());
  for (size_t feature = 0; feature < words.size(); ++feature) {
    report_pooling(table.feature_names()[feature], words[feature], most_codes, reading.log);
    all.push_back(dictionary_of(std::move(words[feature]), most_codes));
    all.back().are_text = are_text[feature] != 0;
  }
  return {std::move(all), comm.max(int64_t{has_trimmed}) != 0};
}

}  // namespace coppice
