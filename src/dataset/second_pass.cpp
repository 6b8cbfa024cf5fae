#include "dataset/second_pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/serialize.h"
#include "dataset/slab_builder.h"
#include "table/table_pass.h"

namespace coppice {
namespace {

// Consecutive rows on their way to a slab.
struct Parcel {
  RowRange rows;
  CodedRows coded;
  RowColumns columns;

  Parcel slice(RowRange part, const Slab& layout) const {
    const int64_t first = part.begin - rows.begin;
    return {part, slice_of(coded, first, part.size(), layout), columns.slice(first, part.size())};
  }

  void serialize(auto& archive) { archive(rows, columns, coded.lengths, coded.bytes); }
};

// Where this rank puts the rows that it holds.
struct Holder {
  const Slab& layout;
  SlabFiller& slab;
  RowColumns& columns;
  const Part& part;

  // The parcel lies within one run. Any thread may call it.
  void take(Parcel parcel) const {
    const RowRun& run = *--std::ranges::upper_bound(part.runs, parcel.rows.begin, {}, &RowRun::global_begin);
    const auto local_row = static_cast<int32_t>(run.local_begin + (parcel.rows.begin - run.global_begin));
    slab.place(local_row, std::move(parcel.coded));
    columns.place(local_row, std::move(parcel.columns));
  }
};

// Brings one table's parcels to their holders in every team.
class Courier {
 public:
  Courier(Comm& comm, int seats, std::span<const RowRoute> routes, Holder holder)
      : comm_(comm), rank_(comm.rank()), seats_(seats), routes_(routes), holder_(holder), mail_(comm.size()) {
    std::vector<std::set<int>> senders(seats);
    for (const RowRoute& route : routes) {
      if (seats < comm.size() || route.reader != route.seat) senders[route.seat].insert(route.reader);
    }
    const auto most = std::ranges::max_element(senders, {}, [](const auto& some) { return some.size(); });
    if (!most->empty()) fan_ = std::max<int64_t>(std::ssize(*most), comm.size() / seats);
  }

  // The most ranks that send to one, or that get the same row. Zero if no row moves.
  int64_t fan() const { return fan_; }

  // Any thread may call it.
  void send(Parcel parcel) {
    const RowRange rows = parcel.rows;
    auto route =
        std::ranges::upper_bound(routes_, rows.begin, {}, [](const RowRoute& r) { return r.rows.end; });
    if (rows.end <= route->rows.end) {
      send_to_seat(std::move(parcel), route->seat);
      return;
    }
    for (; route != routes_.end() && route->rows.begin < rows.end; ++route) {
      const RowRange part{std::max(rows.begin, route->rows.begin), std::min(rows.end, route->rows.end)};
      send_to_seat(parcel.slice(part, holder_.layout), route->seat);
    }
  }

  // Collective.
  void deliver() {
    if (fan_ == 0) return;
    std::vector<Bytes> arrived = comm_.all_to_all(std::exchange(mail_, std::vector<Bytes>(mail_.size())));
    agree_on_memory_too(comm_, [&] {
      for (Bytes& message : arrived) {
        for (ByteReader reader(message); !reader.done();) holder_.take(reader.get<Parcel>());
        message = Bytes();
      }
    });
  }

 private:
  void send_to_seat(Parcel parcel, int seat) {
    const bool is_mine = seat == rank_ % seats_;
    if (!is_mine || seats_ < std::ssize(mail_)) {
      const Bytes bytes = pack(parcel);
      const std::lock_guard lock(mutex_);
      for (int rank = seat; rank < std::ssize(mail_); rank += seats_) {
        if (rank != rank_) mail_[rank].insert(mail_[rank].end(), bytes.begin(), bytes.end());
      }
    }
    if (is_mine) holder_.take(std::move(parcel));
  }

  Comm& comm_;
  int rank_;
  int seats_;
  std::span<const RowRoute> routes_;
  Holder holder_;
  int64_t fan_ = 0;
  std::mutex mutex_;
  std::vector<Bytes> mail_;  // by rank
};

Part& part_for(InputRole input, Dataset& dataset) {
  if (input == InputRole::train) return dataset.train;
  return input == InputRole::test ? dataset.test : dataset.validation;
}

// Appends the seat's rows to the slab's runs.
Part add_part(std::span<const RowRoute> routes, int seat, Slab& slab) {
  Part part{.local_begin = slab.rows, .global_rows = routes.back().rows.end};
  for (const RowRoute& route : routes) {
    if (route.seat != seat) continue;
    if (part.runs.empty() || part.runs.back().global_begin + part.runs.back().rows != route.rows.begin) {
      part.runs.push_back({route.rows.begin, slab.rows, 0});
    }
    part.runs.back().rows += static_cast<int32_t>(route.rows.size());
    slab.rows += static_cast<int32_t>(route.rows.size());
  }
  part.local_end = slab.rows;
  slab.runs.insert(slab.runs.end(), part.runs.begin(), part.runs.end());
  return part;
}

RowColumns allocate_columns(const Roles& roles, const RoleCoding& coding, const Dataset& dataset) {
  const int32_t rows = dataset.slab.rows;
  RowColumns columns;
  for (size_t label = 0; label < roles.labels.size(); ++label) columns.labels.emplace_back(rows);
  if (roles.for_each) columns.subsets.resize(rows);
  const auto allocate = [&](size_t role, const auto& rule, auto& values) {
    if (roles.by_role[role]) values.resize(rule.is_for_all_inputs ? rows : dataset.train.local_end);
  };
  for_each_role(allocate, columns.roles);
  if (coding.start != nullptr)
    columns.start_margins.assign(coding.start->schema.outputs(), std::vector<float>(rows));
  columns.value_numbers.assign(coding.numbered_features, std::vector<float>(rows));
  for (const CellKind kind : coding.kept_kinds) columns.kept.push_back(Cells::missing(kind, rows));
  return columns;
}

struct alignas(64) Lane {
  Lane(const JobTable& input, const BinPlan& plan, const EdgeTable& edges, const RoleCoding& coding,
       const Slab& layout)
      : coder(plan, edges, layout), roles(input, coding) {}

  RowCoder coder;
  RoleReader roles;
};

// Collective.
RoleTotals bin_table(const Reading& reading, const JobTable& input, const BinPlan& plan,
                     const RoleCoding& coding, const Slab& layout, Courier& courier) {
  const EdgeTable edges(plan.upper_edges, layout.features);
  const double row_bytes = slab_bytes_per_row(layout, plan) + role_bytes_per_row(input);
  const auto rows_in = [&](int64_t bytes) {
    return std::max<int64_t>(static_cast<int64_t>(static_cast<double>(bytes) / row_bytes), 1);
  };
  TablePass pass{rows_read_by(input.table.read_runs(), reading.comm.rank()),
                 fmt::format("binning {}", input.key())};
  if (input.kept_text_bytes > 0) pass.remedy = "leave long text out of data.keep, use more ranks";
  if (courier.fan() > 0) pass.round_rows = rows_in(max_round_bytes / (courier.fan() * reading.threads));
  pass.step_rows = std::min({pass.step_rows, pass.round_rows, rows_in(max_step_bytes)});

  std::vector<std::optional<Lane>> lanes(reading.threads);
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int index) {
    Lane& lane = lanes[index] ? *lanes[index] : lanes[index].emplace(input, plan, edges, coding, layout);
    Parcel parcel{step, lane.coder.code(input.table, step, buffers)};
    parcel.columns = lane.roles.read(step, buffers);
    courier.send(std::move(parcel));
  };
  pass.end_round = [&] { courier.deliver(); };
  run_pass(reading, input.table, pass);

  RoleTotals totals(coding);
  for (const std::optional<Lane>& lane : lanes) {
    if (lane) totals.include(lane->roles.totals());
  }
  totals.sum_over_ranks(reading.comm);
  return totals;
}

}  // namespace

HeldColumns bin_and_deal_rows(const Reading& reading, const JobTables& tables, const BinPlan& plan,
                              const RoleCoding& coding, const Routing& routing, Dataset& dataset) {
  Comm& comm = reading.comm;
  const int seats = routing.seats;
  const std::vector<std::vector<RowRoute>>& routes = routing.by_table;
  Slab& slab = dataset.slab;
  for (const InputRole role : {InputRole::train, InputRole::validation, InputRole::test}) {
    const auto input = std::ranges::find(tables, role, &JobTable::role);
    part_for(role, dataset) = input == tables.end()
                                  ? Part{slab.rows, slab.rows}
                                  : add_part(routes[input - tables.begin()], comm.rank() % seats, slab);
  }

  HeldColumns held;
  std::optional<SlabFiller> filler;
  agree_on_memory_too(comm, [&] {
    filler.emplace(slab, reading.threads);
    held.columns = allocate_columns(tables.front().roles, coding, dataset);
  });
  for (size_t index = 0; index < tables.size(); ++index) {
    const Holder holder{slab, *filler, held.columns, part_for(tables[index].role, dataset)};
    Courier courier(comm, seats, routes[index], holder);
    held.totals.push_back(bin_table(reading, tables[index], plan, coding, slab, courier));
  }
  agree_on_memory_too(comm, [&] { filler->finish(); });
  return held;
}

double role_bytes_per_row(const JobTable& train) {
  const Roles& roles = train.roles;
  size_t bytes = roles.labels.size() * sizeof(float);
  bytes += roles.for_each ? sizeof(int32_t) : 0;
  const RoleColumns none;
  for_each_role([&](size_t role, const auto&,
                    const auto& values) { bytes += roles.by_role[role] ? sizeof values[0] : 0; },
                none);
  for (const size_t column : roles.kept) {
    bytes += train.table.kind(column) == CellKind::text ? sizeof(std::string) : sizeof(int64_t) + 1;
  }
  return static_cast<double>(bytes) + train.kept_text_bytes;
}

}  // namespace coppice
