// Edges and codes: worked by hand, and the same however the rows are stored and shared out.
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "bins/edges.h"
#include "bins/survey.h"
#include "comm/mpi/mpi_comm.h"
#include "fixture.h"
#include "io/memory/memory_table.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

using Floats = std::vector<float>;
using hdf5::Handle;

constexpr float largest = std::numeric_limits<float>::max();

class Draws {
 public:
  explicit Draws(uint64_t seed) : key_(seed) {}
  int below(int limit) { return static_cast<int>(derive_key(key_, next_++) % limit); }

 private:
  uint64_t key_;
  uint64_t next_ = 0;
};

ValueDistribution with_counts(const std::vector<int64_t>& counts) {
  ValueDistribution distribution{Floats(counts.size()), counts};
  std::iota(distribution.values.begin(), distribution.values.end(), 0.0F);
  return distribution;
}

// Columns of several habits, with values that float16 holds exactly.
Floats mixed_features(int rows, int width, uint64_t seed) {
  Draws draws(seed);
  Floats values;
  for (int i = 0; i < rows * width; ++i) {
    const float wide = static_cast<float>(draws.below(4001) - 2000) / 8;
    const bool rare = draws.below(10) == 0;
    const Floats by_habit = {wide,
                             static_cast<float>(draws.below(5)),
                             rare ? wide : 0,
                             rare ? wide : nan32,
                             rare ? -0.0F : 7,
                             rare ? std::copysign(inf32, wide) : std::round(wide / 4)};
    values.push_back(by_habit[i % width % by_habit.size()]);
  }
  return values;
}

// `inputs` are those of train, validation and test, as [row][feature].
Dataset from_memory(Comm& comm, const std::vector<Floats>& inputs, const Floats& labels,
                    const BinOptions& options, int threads = 1) {
  const std::array<std::string, 3> names = {"train", "validation", "test"};
  std::map<std::string, MemoryTable> tables;
  std::vector<std::string> keys = {"model.task=regression"};
  for (size_t input = 0; input < inputs.size(); ++input) {
    keys.push_back("data." + names.at(input) + "=" + names.at(input));
    MemoryTable& table = tables[names.at(input)].add("y", labels);
    const size_t width = inputs[input].size() / labels.size();
    for (size_t feature = 0; feature < width; ++feature) {
      const auto* first = reinterpret_cast<const std::byte*>(&inputs[input][feature]);
      table.columns.push_back(number_column("X_" + std::to_string(feature),
                                            {NumberType::f32, first, width * sizeof(float), labels.size()}));
    }
  }
  Log log;
  const Job job = parse_job("", "job", keys, log);
  const Reading reading{comm, job.data, log, threads};
  return load_dataset(reading, find_inputs(reading, in_memory(tables)), job, options);
}

Dataset from_memory(Comm& comm, const Floats& features, int width, const BinOptions& options = {},
                    int threads = 1) {
  const Floats labels(features.size() / width, 0.5F);
  return from_memory(comm, {features}, labels, options, threads);
}

std::vector<int> plain_codes(const Floats& features, const std::vector<Floats>& upper_edges) {
  std::vector<int> codes;
  for (size_t i = 0; i < features.size(); ++i) {
    const Floats& edges = upper_edges[i % upper_edges.size()];
    const auto holds = [&](float edge) { return features[i] <= edge; };  // NaN passes them all
    codes.push_back(static_cast<int>(std::ranges::find_if(edges, holds) - edges.begin()));
  }
  return codes;
}

TEST(Edges, LieBetweenNeighboursDespiteRoundingAndInfinities) {
  const float tiny = std::numeric_limits<float>::denorm_min();
  const float odd = std::nextafter(1.0F, 2.0F);
  EXPECT_EQ(edge_between(1, 2), 1.5F);
  EXPECT_EQ(edge_between(odd, std::nextafter(odd, 2.0F)), odd);
  EXPECT_EQ(edge_between(-tiny, 0), -tiny);
  EXPECT_EQ(edge_between(0x1p126F, 0x1.8p127F), 0x1p127F);
  EXPECT_EQ(edge_between(-inf32, 3), -inf32);
  EXPECT_EQ(edge_between(3, inf32), largest);
  EXPECT_EQ(edge_between(-inf32, inf32), largest);
}

TEST(Edges, FewValuesGetABinEach) {
  EXPECT_EQ(upper_edges_of(with_counts({}), 4), (Floats{inf32}));
  EXPECT_EQ(upper_edges_of(with_counts({9}), 4), (Floats{inf32}));
  EXPECT_EQ(upper_edges_of(with_counts({1, 1, 1, 500}), 4), (Floats{0.5, 1.5, 2.5, inf32}));
}

TEST(Edges, ManyValuesGetQuantiles) {
  EXPECT_EQ(upper_edges_of(with_counts(std::vector<int64_t>(12, 1)), 4), (Floats{2.5, 5.5, 8.5, inf32}));
}

TEST(Edges, ADominantValueTakesOneBinAndTheRestShareTheOthers) {
  EXPECT_EQ(upper_edges_of(with_counts({1000, 1, 1, 1, 1, 1, 1}), 4), (Floats{0.5, 2.5, 4.5, inf32}));
  EXPECT_EQ(upper_edges_of(with_counts({1, 1, 1000, 1, 1, 1, 1}), 4), (Floats{1.5, 2.5, 4.5, inf32}));
  EXPECT_EQ(upper_edges_of(with_counts({1, 1, 1, 1, 30, 1000}), 4), (Floats{1.5, 3.5, 4.5, inf32}));
}

TEST(Edges, EveryBinIsUsedWhateverTheTies) {
  Draws draws(1);
  for (int trial = 0; trial < 300; ++trial) {
    const int bins = 1 + draws.below(255);
    std::vector<int64_t> counts(bins + 1 + draws.below(300));
    const int rarity = 1 + draws.below(20);
    for (int64_t& count : counts) count = 1 + draws.below(draws.below(rarity) == 0 ? 5000 : 3);
    const Floats edges = upper_edges_of(with_counts(counts), bins);
    ASSERT_EQ(std::ssize(edges), bins);
    ASSERT_EQ(std::ranges::adjacent_find(edges, std::greater_equal()), edges.end());
  }
}

TEST(Edges, RadixSortEqualsComparisonSort) {
  Floats values = mixed_features(1000, 6, 2);
  std::erase_if(values, [](float value) { return std::isnan(value); });
  for (size_t i = 0; i < values.size(); i += 3) values[i] *= 1.2345e-30F;
  Floats expected = values;
  Floats scratch;
  std::ranges::sort(expected);
  radix_sort(values, scratch);
  EXPECT_EQ(values, expected);
}

TEST(Binning, AHandWorkedTable) {
  Comm comm = world_comm();
  const Floats features = {3, 7, nan32, -inf32, 1, 7, nan32, -0.0F, nan32, 7, nan32, 0, 1, 7, nan32, inf32};
  for (const SlabForm form : {SlabForm::dense, SlabForm::sparse}) {
    const Dataset dataset = from_memory(comm, features, 4, {.form = form});
    EXPECT_EQ(dataset.upper_edges,
              (std::vector<Floats>{{2, inf32}, {inf32}, {inf32}, {-inf32, largest, inf32}}));
    EXPECT_EQ(gather(comm, dataset).codes, (std::vector{1, 0, 1, 0, 0, 0, 1, 1, 2, 0, 1, 1, 0, 0, 1, 2}));
    std::vector<int> offsets;
    std::vector<int> absent_codes;
    for (const FeatureBins bins : dataset.slab.features) {
      offsets.push_back(bins.offset);
      absent_codes.push_back(bins.absent_code);
    }
    const bool sparse = form == SlabForm::sparse;
    EXPECT_EQ(offsets, (sparse ? std::vector{0, 2, 2, 3} : std::vector{0, 3, 4, 6}));
    EXPECT_EQ(absent_codes, (sparse ? std::vector{0, 0, 1, 1} : std::vector{-1, -1, -1, -1}));
  }
}

TEST(Binning, CodesFollowTheEdgesOnEveryInstructionSet) {
  Comm comm = world_comm();
  const Floats features = mixed_features(700, 75, 3);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int max_bin : {2, 16, 17, 32, 256}) {
      for (const SlabForm form : {SlabForm::dense, SlabForm::sparse}) {
        const Dataset dataset = from_memory(comm, features, 75, {max_bin, form}, 2);
        EXPECT_EQ(dataset.slab.features[0].value_bins, std::min(max_bin, 255));
        EXPECT_EQ(gather(comm, dataset).codes, plain_codes(features, dataset.upper_edges));
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Binning, ALargeTableGetsQuantilesOfTheHashedRowsAndExactBinsForFewValues) {
  Comm comm = world_comm();
  constexpr int rows = 200'000;
  Floats features;
  std::vector<Floats> sampled(2);
  for (int row = 0; row < rows; ++row) {
    const bool in_sample = is_in_edge_sample(row, rows, 3);
    // 256 values, one too many; then 255 values, all but one of them outside the sample.
    const Floats values = {static_cast<float>(row), static_cast<float>(row % 256),
                           in_sample ? 0 : static_cast<float>(row % 255)};
    features.insert(features.end(), values.begin(), values.end());
    for (size_t feature = 0; in_sample && feature < 2; ++feature) sampled[feature].push_back(values[feature]);
  }
  EXPECT_NEAR(static_cast<double>(sampled[0].size()), 1 << 17, 1500);
  const Dataset dataset = from_memory(comm, features, 3, {}, 2);
  for (size_t feature = 0; feature < 2; ++feature) {
    std::ranges::sort(sampled[feature]);
    ValueDistribution distribution;
    for (const float value : sampled[feature]) distribution.add(value, 1);
    EXPECT_EQ(dataset.upper_edges[feature], upper_edges_of(distribution, 255));
  }
  EXPECT_EQ(dataset.upper_edges[2], upper_edges_of(with_counts(std::vector<int64_t>(255, 1)), 255));
}

TEST(Binning, ValuesThatTheSampleMissesGetBinsApartFromTheUsualOnes) {
  constexpr int rows = 200'000;
  constexpr int width = 5;
  Floats features;
  for (int row = 0; row < rows; ++row) {
    const bool rare = row % 20 == 0 && !is_in_edge_sample(row, rows, width);
    const int from_middle = row - rows / 2;
    const float value = static_cast<float>(from_middle) / rows + 1e-7F;
    const Floats values = {rare ? value : 0, rare ? value : nan32, rare ? 7 + value + 1e-6F : 7,
                           rare ? value + 0.5F : static_cast<float>(row % 2), row % 20 == 0 ? value : 0};
    features.insert(features.end(), values.begin(), values.end());
  }
  Comm comm = world_comm();
  Comm alone = Comm::alone();
  for (const int max_bin : {16, 256}) {
    const Dataset dataset = from_memory(comm, features, width, {max_bin}, 3);
    EXPECT_EQ(dataset.upper_edges, from_memory(alone, features, width, {max_bin}).upper_edges);
    EXPECT_TRUE(dataset.rare_value_bins[255]);
    const std::vector<int> codes = gather(comm, dataset).codes;
    for (int feature = 0; feature < width - 1; ++feature) {
      std::set<int> usual;
      std::set<int> rare;
      for (int row = 0; row < rows; ++row) {
        const bool is_rare = row % 20 == 0 && !is_in_edge_sample(row, rows, width);
        (is_rare ? rare : usual).insert(codes[row * width + feature]);
      }
      EXPECT_GT(std::ssize(rare), max_bin / 3) << feature;
      for (const int code : usual) EXPECT_FALSE(rare.contains(code)) << feature;
    }

    Floats sampled;  // of the last feature, which the sample serves
    for (int row = 0; row < rows; ++row) {
      if (is_in_edge_sample(row, rows, width)) sampled.push_back(features[row * width + width - 1]);
    }
    std::ranges::sort(sampled);
    ValueDistribution distribution;
    for (const float value : sampled) distribution.add(value, 1);
    EXPECT_EQ(dataset.upper_edges.back(), upper_edges_of(distribution, std::min(max_bin, 255)));
  }
}

TEST(Binning, EdgesComeFromTrainAloneButMissingFromAnyPart) {
  Comm comm = world_comm();
  const Floats labels = {0, nan32, 1};
  const Floats train = {1, 1, 1, 3, 1, 1, 1, 2, 2};
  const Floats validation = {9, nan32, 0, 0, 0, 0, 0, 0, 0};
  const Floats test = {2, 0, 0, 0, 0, 0, 0, 9, nan32};
  for (const SlabForm form : {SlabForm::dense, SlabForm::sparse}) {
    const Dataset dataset = from_memory(comm, {train, validation, test}, labels, {.form = form});
    EXPECT_EQ(dataset.upper_edges, (std::vector<Floats>{{2, inf32}, {1.5, inf32}, {1.5, inf32}}));
    EXPECT_FALSE(dataset.slab.features[0].has_missing);
    EXPECT_TRUE(dataset.slab.features[1].has_missing && dataset.slab.features[2].has_missing);
    EXPECT_EQ(gather(comm, dataset).codes,
              (std::vector{0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2}));
    EXPECT_EQ(dataset.test.local_end, dataset.slab.rows);
  }
}

TEST(Binning, TheSlabIsSparseOnlyWhereThatIsClearlySmaller) {
  Comm comm = world_comm();
  for (const int one_in : {2, 30}) {
    Draws draws(4);
    Floats bits(size_t{300} * 100);
    for (float& bit : bits) bit = draws.below(one_in) == 0 ? 0 : 1;
    EXPECT_EQ(from_memory(comm, bits, 100).slab.sparse, one_in == 30);
  }
}

TEST(Binning, SparseSlotsTake32BitsWhenThereAreMany) {
  Comm comm = world_comm();
  constexpr int width = 300;
  Floats features(size_t{250} * width);
  std::iota(features.begin(), features.end(), 0.0F);
  const Dataset dataset = from_memory(comm, features, width, {.form = SlabForm::sparse}, 2);
  EXPECT_EQ(dataset.slab.slots(), 249 * width);
  EXPECT_EQ(std::ssize(dataset.slab.long_slots), dataset.slab.row_starts.back());
  EXPECT_EQ(gather(comm, dataset).codes, plain_codes(features, dataset.upper_edges));
}

enum class Arrangement : uint8_t { matrix, transposed, columns };

Storage random_storage(Draws& draws, const std::vector<hid_t>& types, size_t axes) {
  Storage storage{types[draws.below(static_cast<int>(types.size()))]};
  if (draws.below(3) == 0) return storage;
  for (size_t axis = 0; axis < axes; ++axis)
    storage.chunk.push_back(5 + draws.below(draws.below(2) == 0 ? 20 : 900));
  const std::vector<std::vector<H5Z_filter_t>> filters = {{},
                                                          {H5Z_FILTER_DEFLATE},
                                                          {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE},
                                                          {H5Z_FILTER_DEFLATE, H5Z_FILTER_FLETCHER32}};
  storage.filters = filters[draws.below(4)];
  return storage;
}

void put_rows(const Handle& file, std::span<const float> values, hsize_t width, Draws& draws) {
  const Handle half = half_type();
  const std::vector<hid_t> types = {H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE,
                                    H5T_IEEE_F64BE, half.id(),      H5T_NATIVE_LDOUBLE};
  const hsize_t rows = values.size() / width;
  std::vector<double> by_column;
  by_column.reserve(values.size());
  for (hsize_t i = 0; i < values.size(); ++i) by_column.push_back(values[i % rows * width + i / rows]);
  put_column(file, "y", std::vector(rows, 0.5));
  const auto arrangement = rows == width ? Arrangement::matrix : static_cast<Arrangement>(draws.below(3));
  if (arrangement == Arrangement::matrix) {
    put(file, "X", {rows, width}, {values.begin(), values.end()}, random_storage(draws, types, 2));
  } else if (arrangement == Arrangement::transposed) {
    put(file, "X", {width, rows}, by_column, random_storage(draws, types, 2));
  } else {
    for (hsize_t feature = 0; feature < width; ++feature) {
      const auto column = std::span(by_column).subspan(feature * rows, rows);
      put(file, "X_" + std::to_string(feature), {rows}, {column.begin(), column.end()},
          random_storage(draws, types, 1));
    }
  }
}

using Storing = InFolder;

TEST_F(Storing, FilesTypesChunksRanksAndThreadsChangeNothing) {
  constexpr int rows = 4000;
  constexpr int width = 19;
  const Floats features = mixed_features(rows, width, 5);
  Comm alone = Comm::alone();
  const std::vector<Floats> edges = from_memory(alone, features, width).upper_edges;
  const std::vector<int> codes = plain_codes(features, edges);
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const std::string folder = "trial" + std::to_string(trial);
    Draws draws(100 + trial);
    std::set<int> cuts = {rows, trial % 2 == 0 ? rows : rows - 1};
    for (int cut = trial == 0 ? 20 : draws.below(4); cut > 0; --cut) cuts.insert(1 + draws.below(rows));
    int begin = 0;
    for (const int end : cuts) {
      write(folder + "/part-" + std::to_string(begin), [&](const Handle& file) {
        put_rows(file, std::span(features).subspan(size_t{width} * begin, size_t{width} * (end - begin)),
                 width, draws);
      });
      begin = end;
    }
    const Dataset dataset =
        load("train: " + folder, "", {256, static_cast<SlabForm>(trial / 8)}, 1 + trial % 3);
    EXPECT_EQ(dataset.upper_edges, edges);
    EXPECT_EQ(gather(comm, dataset).codes, codes);
  }
}

}  // namespace
}  // namespace coppice
