#include "io/convert/convert.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "comm/merge.h"
#include "io/convert/column_coding.h"
#include "io/convert/entry_offsets.h"
#include "io/convert/matrix_coding.h"
#include "io/convert/member_choice.h"
#include "io/convert/parallel_write.h"
#include "io/hdf5_api/file.h"
#include "table/open_table.h"

namespace coppice {
namespace {

using Form = StoredMember::Form;

// What a thread reads and encodes at once. Columns are written apart, so they need enough rows for a write.
constexpr int64_t lane_bytes = 8 << 20;
constexpr int64_t min_column_rows = 1024;
constexpr int64_t min_task_rows = 1 << 14;

// The members that are read together: at most one matrix, so that sparse rows stay sparse.
struct MemberGroup {
  std::vector<size_t> singles;
  std::optional<size_t> matrix;
};

std::vector<MemberGroup> group_members(std::span<const ChosenMember> chosen) {
  std::vector<MemberGroup> groups(1);
  for (size_t member = 0; member < chosen.size(); ++member) {
    if (chosen[member].stored.form == Form::numbers) groups.front().singles.push_back(member);
    if (chosen[member].stored.form != Form::matrix) continue;
    if (groups.back().matrix) groups.emplace_back();
    groups.back().matrix = member;
  }
  return groups;
}

TableRequest request_for(const MemberGroup& group, std::span<const ChosenMember> chosen,
                         const DataSpec& data) {
  TableRequest request;
  request.label = data.label;
  if (group.matrix) request.features = chosen[*group.matrix].features;
  for (const size_t member : group.singles) {
    request.exact.push_back(chosen[member].stored.name);
    request.uses.push_back(chosen[member].is_copy ? CellUse::copy : CellUse::as_read);
  }
  return request;
}

class GroupReader {
 public:
  GroupReader(const Reading& reading, MemberGroup group, Table table, std::vector<StoredMember>& members)
      : reading_(reading),
        group_(std::move(group)),
        table_(std::move(table)),
        members_(members),
        buffers_(reading.threads) {
    for (const ReadRun& run : table_.read_runs()) {
      if (run.rank != reading.comm.rank() || run.rows.size() == 0) continue;
      std::ranges::copy(table_.blocks(run.rows, min_task_rows), std::back_inserter(tasks_));
    }
    entries_.resize(tasks_.size());
    for (size_t column = 0; column < group_.singles.size(); ++column)
      members_[group_.singles[column]].measure = table_.measure(column);
  }

  int64_t rows() const { return table_.rows(); }

  // Collective. Settles the members' forms.
  void survey(const Rounds& rounds) {
    std::vector<Surveys> by_lane(rounds.threads, Surveys(group_.singles.size()));
    rounds.run(tasks_, lane_rows(), [&](const LaneRows& some) { survey_rows(some, by_lane[some.lane]); });
    Surveys of_rank(group_.singles.size());
    for (const Surveys& lane : by_lane) of_rank.merge(lane.packed());
    Surveys all(group_.singles.size());
    all.merge(merge_over_ranks(
        rounds.comm, [&] { return of_rank.packed(); }, [&](const Bytes& later) { of_rank.merge(later); }));

    for (size_t column = 0; column < group_.singles.size(); ++column) {
      all.columns[column].decide(table_.kind(column), members_[group_.singles[column]]);
    }
    if (!group_.matrix) return;
    all.matrix.decide(reading_.data.unpack_bits, members_[*group_.matrix]);
    members_[*group_.matrix].entries = count_entries_before(rounds.comm, tasks_, entries_);
    survey_exactly(rounds, all.matrix);
  }

  WritePass write_pass() {
    return {tasks_, lane_rows(),
            [this](const LaneRows& some, std::vector<StoredSlice>& slices) { encode(some, slices); }};
  }

 private:
  struct Surveys {
    explicit Surveys(size_t column_count) : columns(column_count) {}

    Bytes packed() const {
      ByteWriter writer;
      matrix.put(writer);
      for (const ColumnSurvey& column : columns) column.put(writer);
      return writer.take();
    }

    void merge(const Bytes& other) {
      ByteReader reader(other);
      matrix.merge(reader);
      for (ColumnSurvey& column : columns) column.merge(reader);
    }

    std::vector<ColumnSurvey> columns;
    MatrixSurvey matrix;
  };

  int64_t lane_rows() const {
    constexpr int64_t value_bytes = 8;
    int64_t row_bytes = 0;
    for (const size_t member : group_.singles) row_bytes += std::max(value_bytes, members_[member].width);
    const int64_t column_rows = std::max(min_column_rows, lane_bytes / std::max(value_bytes, row_bytes));
    if (!group_.matrix) return column_rows;
    const StoredMember& matrix = members_[*group_.matrix];
    const int64_t values = matrix.form == Form::sparse ? matrix.entries / rows() + 1 : matrix.width;
    return std::clamp<int64_t>(lane_bytes / (values * int64_t{sizeof(float)}), 1, column_rows);
  }

  // Collective. Tiles are float32, so where that rounds, the matrix is wider and such columns are read again.
  void survey_exactly(const Rounds& rounds, const MatrixSurvey& rounded) {
    StoredMember& matrix = members_[*group_.matrix];
    const CellKind kind = table_.features_as_cells(rounds.comm, {0}).kind(0);
    std::vector<int32_t> columns = rounded.columns_in_doubt(kind, rows(), matrix.width);
    if (columns.empty()) return;
    Table exact = table_.features_as_cells(rounds.comm, columns);
    exact_buffers_.resize(rounds.threads);
    std::vector<ExactFacts> by_lane(rounds.threads);
    rounds.run(tasks_, lane_rows(), [&](const LaneRows& some) {
      ExactFacts& facts = by_lane[some.lane];
      for (size_t column = 0; column < columns.size() && !facts.is_settled(kind); ++column)
        facts.add(exact.read_cells(column, some.rows, exact_buffers_[some.lane]));
    });
    const auto anywhere = [&](bool ExactFacts::* fact) {
      return rounds.comm.max(int64_t{std::ranges::any_of(by_lane, fact)}) != 0;
    };
    if (!ExactFacts{anywhere(&ExactFacts::is_rounded), anywhere(&ExactFacts::has_missing)}.decide(kind,
                                                                                                  matrix))
      return;
    exact_ = std::move(exact);
    exact_columns_ = std::move(columns);
  }

  void survey_rows(const LaneRows& some, Surveys& surveys) {
    ReadBuffers& buffers = buffers_[some.lane];
    if (group_.matrix) {
      const auto add = [&](const Tile& tile) {
        entries_[some.task] += surveys.matrix.add(tile, members_[*group_.matrix].width);
      };
      table_.stream_features(some.rows, buffers, add, TileForm::as_stored);
    }
    for (size_t column = 0; column < group_.singles.size(); ++column) {
      if (ColumnSurvey::is_needed(table_.kind(column), members_[group_.singles[column]].measure))
        surveys.columns[column].add(table_.read_cells(column, some.rows, buffers));
    }
  }

  void encode(const LaneRows& some, std::vector<StoredSlice>& slices) {
    ReadBuffers& buffers = buffers_[some.lane];
    if (group_.matrix) {
      const StoredMember& stored = members_[*group_.matrix];
      MatrixRows matrix(stored, some.rows);
      table_.stream_features(
          some.rows, buffers, [&](const Tile& tile) { matrix.add(tile); },
          stored.form == Form::matrix ? TileForm::dense : TileForm::as_stored);
      for (size_t column = 0; column < exact_columns_.size(); ++column)
        matrix.make_exact(exact_columns_[column],
                          exact_->read_cells(column, some.rows, exact_buffers_[some.lane]));
      entries_[some.task] = matrix.store(*group_.matrix, entries_[some.task], slices);
    }
    for (size_t column = 0; column < group_.singles.size(); ++column) {
      const size_t member = group_.singles[column];
      slices.push_back({member, StoredSlice::Array::values, some.rows.begin,
                        encode_column(members_[member], table_.read_cells(column, some.rows, buffers))});
    }
  }

  const Reading& reading_;
  MemberGroup group_;
  Table table_;
  std::vector<StoredMember>& members_;
  std::vector<ReadBuffers> buffers_;  // by lane
  std::optional<Table> exact_;        // with these columns of the matrix
  std::vector<int32_t> exact_columns_;
  std::vector<ReadBuffers> exact_buffers_;
  std::vector<RowRange> tasks_;
  std::vector<int64_t> entries_;  // by task: its own in the survey, and then those before its next rows
};

}  // namespace

bool is_converted_table(const std::filesystem::path& path) {
  try {
    return hdf5::has_attribute(hdf5::open_file(path), stored_version_attribute);
  } catch (const hdf5::Error&) {
    return false;
  }
}

ConvertedTable convert_table(const Reading& reading, const Input& input, const std::filesystem::path& path) {
  const std::vector<ChosenMember> chosen =
      choose_members(common_catalog(reading, input), input.files.front(), reading.data, reading.log);
  ConvertedTable converted;
  std::vector<StoredMember> members;
  for (const ChosenMember& member : chosen) {
    members.push_back(member.stored);
    if (member.stored.form != Form::left_out) converted.columns += member.stored.width;
  }

  const auto rounds_of = [&](std::string_view stage) {
    return Rounds{reading.comm, reading.threads,
                  [&reading, stage](double fraction) { reading.progress(stage, fraction); }, reading.stop};
  };
  std::deque<GroupReader> readers;
  std::vector<WritePass> passes;
  for (const MemberGroup& group : group_members(chosen)) {
    GroupReader& reader = readers.emplace_back(
        reading, group, open_table(reading, input, request_for(group, chosen, reading.data)), members);
    if (reader.rows() == 0) throw InputError("{} has no rows to convert", input.key);
    if (reader.rows() != readers.front().rows()) {
      throw InputError("{}: the 2-D datasets have different lengths; leave one out with data.drop",
                       input.key);
    }
    reader.survey(rounds_of("Survey"));
    passes.push_back(reader.write_pass());
  }
  converted.rows = readers.front().rows();
  converted.bytes = write_table_in_parallel(rounds_of("Write"), path, converted.rows, members, passes);
  return converted;
}

}  // namespace coppice
