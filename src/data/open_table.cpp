#include "data/open_table.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "data/hdf5_source.h"
#include "data/input_files.h"
#include "source/data_limits.h"

namespace coppice {
namespace {

// What one rank learns of a file and tells the others.
struct FileFacts {
  SourceShape shape;
  int64_t numbered_columns = 0;
  std::vector<CellKind> kinds;
};

std::vector<std::string> choose_features(const Hdf5Layout& layout, const TableRequest& request,
                                         const FeatureChoice& choice, Log& log) {
  const Catalog& catalog = layout.catalog;
  catalog.find_exact(request.exact);  // a wrong label would otherwise show as a puzzling choice
  catalog.check_entries_match(choice);
  const std::vector<size_t> chosen = catalog.choose(choice);
  const std::vector<std::string> left_out = catalog.left_out(choice, chosen);
  if (chosen.empty()) {
    throw InputError(
        "{} has no features{}; add a 2-D dataset or columns, or check data.features and data.drop",
        layout.file, left_out.empty() ? "" : " (left out: " + some_names(left_out) + ")");
  }
  if (std::ssize(chosen) > max_feature_count) {
    throw InputError("{} has {} features, past the limit of 2^22; choose some with data.features",
                     layout.file, chosen.size());
  }
  if (!left_out.empty()) {
    log.note(fmt::format("{}: not used: {}; data.features chooses the features", layout.file,
                         some_names(left_out)));
  }
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const size_t position : chosen) names.push_back(catalog.columns()[position].name);
  // Other files, and prediction, find a feature by its name, so that must lead back to it.
  const std::vector<size_t> found = catalog.find_features(names);
  if (const auto [mine, other] = std::ranges::mismatch(chosen, found); mine != chosen.end()) {
    throw InputError("{} has two columns named {}, in {} and in {}; give each a name of its own", layout.file,
                     in_quotes(catalog.columns()[*mine].name), in_quotes(catalog.columns()[*mine].dataset),
                     in_quotes(catalog.columns()[*other].dataset));
  }
  return names;
}

// Otherwise the features would depend on which file comes first.
void check_no_extra_features(const Hdf5Layout& layout, const TableRequest& request,
                             const FeatureChoice& choice) {
  const std::unordered_set<std::string_view> known(request.features.begin(), request.features.end());
  std::vector<std::string> extra;
  for (const size_t position : layout.catalog.choose(choice)) {
    const std::string& name = layout.catalog.columns()[position].name;
    if (!known.contains(name)) extra.push_back(name);
  }
  if (extra.empty()) return;
  throw InputError(
      "{} has {}, which the first file lacks; give all files the same columns, or choose with "
      "data.features",
      layout.file, some_names(extra));
}

FileFacts inspect(const InputFile& file, const TableRequest& request, const FeatureChoice* choice, Log& log) {
  const Hdf5Layout layout = read_layout(file, request, log);
  if (layout.is_empty) return {};
  const auto source = open_hdf5_source(layout, request);
  if (choice != nullptr) check_no_extra_features(layout, request, *choice);
  FileFacts facts{source->shape(), layout.catalog.numbered_columns(request.features)};
  for (size_t column = 0; column < request.exact.size(); ++column)
    facts.kinds.push_back(source->kind(column));
  return facts;
}

// Collective. Ranks take consecutive files, so the error that they agree on is the first file's.
std::vector<FileFacts> inspect_all(Comm& comm, const std::vector<InputFile>& files,
                                   const TableRequest& request, const FeatureChoice* choice, Log& log) {
  const auto first_of = [&](int64_t rank) {
    return divide_up<int64_t>(std::ssize(files) * rank, comm.size());
  };
  ByteWriter writer;
  comm.agree([&] {
    for (int64_t index = first_of(comm.rank()); index < first_of(comm.rank() + 1); ++index) {
      const FileFacts facts = inspect(files[index], request, choice, log);
      writer.put(facts.shape);
      writer.put(facts.numbered_columns);
      writer.put_all(facts.kinds);
    }
  });
  std::vector<FileFacts> all;
  for (const Bytes& part : comm.all_gather(writer.take())) {
    for (ByteReader reader(part); !reader.done();) {
      all.push_back({reader.get<SourceShape>(), reader.get<int64_t>(), reader.get_all<CellKind>()});
    }
  }
  return all;
}

CellKind kind_in_all(const std::vector<InputFile>& files, const std::vector<FileFacts>& facts,
                     const std::string& name, size_t column) {
  std::optional<CellKind> kind;
  for (size_t index = 0; index < files.size(); ++index) {
    if (facts[index].shape.rows == 0) continue;
    const CellKind here = facts[index].kinds[column];
    kind = common_kind(kind.value_or(here), here);
    if (kind) continue;
    throw InputError("{}: {} is {} there but not in the files before it; give it one type",
                     files[index].name(), in_quotes(name), here == CellKind::text ? "text" : "numbers");
  }
  return kind.value_or(CellKind::float64);
}

// A column that is known only by its index may be another one in a dataset of another width.
void check_numbered_columns(const std::vector<InputFile>& files, const std::vector<FileFacts>& facts,
                            int64_t expected) {
  for (size_t index = 0; index < files.size(); ++index) {
    const int64_t here = facts[index].numbered_columns;
    if (expected == 0) expected = here;
    if (here == 0 || here == expected) continue;
    throw InputError(
        "{} has {} columns without names where the training rows have {}; give it the same columns, or "
        "name them in a feature_names attribute",
        files[index].name(), here, expected);
  }
}

Table table_of(Comm& comm, const std::vector<InputFile>& files, const TableRequest& request,
               const FeatureChoice* choice, Log& log) {
  const std::vector<FileFacts> facts = inspect_all(comm, files, request, choice, log);
  check_numbered_columns(files, facts, request.numbered_columns);
  std::vector<CellKind> kinds;
  kinds.reserve(request.exact.size());
  for (size_t column = 0; column < request.exact.size(); ++column) {
    kinds.push_back(kind_in_all(files, facts, request.exact[column], column));
  }
  const auto shared = std::make_shared<const TableRequest>(request);
  std::vector<TableFile> parts;
  parts.reserve(files.size());
  for (size_t index = 0; index < files.size(); ++index) {
    parts.push_back({files[index].name(), facts[index].shape,
                     [file = files[index], shared] {
                       Log said_already;
                       return open_hdf5_source(read_layout(file, *shared, said_already), *shared);
                     },
                     facts[index].numbered_columns});
  }
  return {std::move(parts), request.features, std::move(kinds)};
}

}  // namespace

Table open_table(Comm& comm, const TableRequest& request, Log& log) {
  return table_of(comm, list_files(comm, request.paths, log), request, nullptr, log);
}

Table open_table(Comm& comm, TableRequest request, const FeatureChoice& choice, Log& log) {
  const std::vector<InputFile> files = list_files(comm, request.paths, log);
  ByteWriter writer;
  comm.agree([&] {
    if (!comm.is_root()) return;
    for (const InputFile& file : files) {
      const Hdf5Layout layout = read_layout(file, request, log);
      if (layout.is_empty) continue;
      for (const std::string& name : choose_features(layout, request, choice, log)) writer.put_text(name);
      return;
    }
  });
  Bytes names = writer.take();
  comm.broadcast(names);
  for (ByteReader reader(names); !reader.done();) request.features.push_back(reader.get_text());
  return table_of(comm, files, request, &choice, log);
}

}  // namespace coppice
