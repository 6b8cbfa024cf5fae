#include "io/hdf5_api/other_files.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>
#include <sstream>

#include "base/text.h"
#include "io/hdf5_api/file.h"

namespace coppice::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view action = "learn where its data lies";
constexpr int most_depth = 16;  // of virtual datasets within each other

template <class Query>
std::string text_from(const Query& query) {
  std::string text(static_cast<size_t>(check(query(nullptr, 0), action)), '\0');
  check(query(text.data(), text.size() + 1), action);
  return text;
}

fs::path file_of(const Handle& object) {
  return text_from([&](char* to, size_t size) { return H5Fget_name(object.id(), to, size); });
}

// The first file that is there, of those that HDF5 tries when the file `own` refers to `name`.
std::optional<fs::path> locate(const fs::path& name, const fs::path& own, const char* prefix_variable) {
  std::error_code ignored;
  if (name.is_absolute() && fs::exists(name, ignored)) return name;
  const fs::path beside = fs::absolute(own, ignored).parent_path();
  std::vector<fs::path> folders;
  const char* prefixes = std::getenv(prefix_variable);
  std::istringstream list(prefixes == nullptr ? "" : prefixes);
  for (std::string prefix; std::getline(list, prefix, ':');) {
    constexpr std::string_view origin = "${ORIGIN}";
    if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), beside.string() + "/");
    folders.emplace_back(prefix);
  }
  folders.insert(folders.end(), {beside, "", fs::canonical(own, ignored).parent_path()});
  for (const fs::path& folder : folders) {
    fs::path path = folder / (name.is_absolute() ? name.filename() : name);
    if (fs::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

struct Source {
  std::string file;
  std::string dataset;
  size_t mapping = 0;
  std::optional<fs::path> path;
};

// In the names of a mapping that repeats, %b stands for the number of the block.
std::string with_block(std::string_view pattern, int block) {
  std::string name;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escape = pattern[at] == '%' && at + 1 < pattern.size();
    if (is_escape) ++at;
    name += is_escape && pattern[at] == 'b' ? std::to_string(block) : std::string(pattern.substr(at, 1));
  }
  return name;
}

bool is_there(const Source& source) {
  if (!source.path) return false;
  try {
    return H5Oexists_by_name(open_file(*source.path).id(), source.dataset.c_str(), H5P_DEFAULT) > 0;
  } catch (const Error&) {
    return true;  // and of no use, which opening it again will say
  }
}

// Of a mapping that repeats: the first block, and all up to the last that is there.
std::vector<Source> virtual_sources(const Handle& dataset, const Handle& creation) {
  constexpr int widest_gap = 100;
  if (check(H5Pget_layout(creation.id()), action) != H5D_VIRTUAL) return {};
  const fs::path own = file_of(dataset);
  size_t mappings = 0;
  check(H5Pget_virtual_count(creation.id(), &mappings), action);
  std::vector<Source> sources;
  for (size_t mapping = 0; mapping < mappings; ++mapping) {
    const std::string file = text_from(
        [&](char* to, size_t size) { return H5Pget_virtual_filename(creation.id(), mapping, to, size); });
    const std::string name = text_from(
        [&](char* to, size_t size) { return H5Pget_virtual_dsetname(creation.id(), mapping, to, size); });
    const auto source_of = [&](int block) {
      const std::string its_file = with_block(file, block);
      return Source{its_file, with_block(name, block), mapping,
                    file == "." ? own : locate(its_file, own, "HDF5_VDS_PREFIX")};
    };
    const bool repeats = with_block(file + name, 0) != with_block(file + name, 1);
    int last = 0;
    for (int block = 1; repeats && block <= last + widest_gap; ++block) {
      if (is_there(source_of(block))) last = block;
    }
    for (int block = 0; block <= last; ++block) sources.push_back(source_of(block));
  }
  return sources;
}

// Whether `source` has all the elements that the mapping takes from it. One without limit takes what there
// is.
bool fills_mapping(const Handle& source, const Handle& creation, size_t mapping) {
  const Handle given(H5Pget_virtual_vspace(creation.id(), mapping), action);
  const hssize_t count = H5Sget_select_npoints(given.id());
  if (count <= 0) return true;
  const Handle taken(H5Pget_virtual_srcspace(creation.id(), mapping), action);
  if (H5Sget_select_type(taken.id()) == H5S_SEL_ALL) return std::cmp_equal(detail::size_of(source), count);
  const std::vector<hsize_t> shape = shape_of(source);
  std::vector<hsize_t> first(check(H5Sget_simple_extent_ndims(taken.id()), action));
  std::vector<hsize_t> last = first;
  check(H5Sget_select_bounds(taken.id(), first.data(), last.data()), action);
  return std::ranges::equal(last, shape, std::less());
}

struct RawStretch {
  fs::path path;
  hsize_t end_byte = 0;
};

std::vector<RawStretch> raw_stretches(const Handle& dataset, const Handle& creation) {
  const auto count = static_cast<unsigned>(check(H5Pget_external_count(creation.id()), action));
  if (count == 0) return {};
  const Handle access(H5Dget_access_plist(dataset.id()), action);
  const fs::path folder =
      text_from([&](char* to, size_t size) { return H5Pget_efile_prefix(access.id(), to, size); });
  hsize_t left = detail::size_of(dataset) * H5Tget_size(Handle(H5Dget_type(dataset.id()), action).id());
  std::vector<RawStretch> stretches;
  for (unsigned index = 0; index < count && left > 0; ++index) {
    std::string name(4096, '\0');
    off_t offset = 0;
    hsize_t bytes = 0;
    check(H5Pget_external(creation.id(), index, name.size() - 1, name.data(), &offset, &bytes), action);
    bytes = std::min(bytes, left);
    left -= bytes;
    stretches.push_back({folder / name.substr(0, name.find('\0')), offset + bytes});
  }
  return stretches;
}

// Each source takes a descriptor, and the usual soft limit is 1,024.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void hold(const Handle& dataset, int depth, std::vector<Handle>& held) {
  const Handle creation(H5Dget_create_plist(dataset.id()), action);
  for (const auto& [path, end_byte] : raw_stretches(dataset, creation)) {
    std::error_code failure;
    if (fs::file_size(path, failure) >= end_byte && !failure) continue;
    throw Error(fmt::format("its values lie in {}, which is gone or cut short; put that file back",
                            in_quotes(path.string())));
  }
  for (const Source& source : virtual_sources(dataset, creation)) {
    const auto refusal = [&](std::string_view fault) {
      return Error(fmt::format("it is virtual, and its source {} in {} {}", in_quotes(source.dataset),
                               in_quotes(source.file), fault));
    };
    if (depth == most_depth) throw refusal("leads back to it; write the virtual dataset again");
    if (!source.path) throw refusal("is gone; put that file back");
    allow_many_open_files();
    Handle opened;
    try {
      opened = open_dataset(open_file(*source.path), source.dataset);
    } catch (const Error& error) {
      throw refusal(
          fmt::format("cannot be read ({}); close any program that writes it, or put it back", error.what()));
    }
    if (!fills_mapping(opened, creation, source.mapping))
      throw refusal("has another shape than it had; write the virtual dataset again");
    check_filters(opened);
    hold(opened, depth + 1, held);
    held.push_back(std::move(opened));
  }
}

std::vector<fs::path> files_named_by(const Handle& file, const std::string& link) {
  std::vector<fs::path> paths;
  H5L_info_t facts{};
  check(H5Lget_info(file.id(), link.c_str(), &facts, H5P_DEFAULT), action);
  if (facts.type == H5L_TYPE_EXTERNAL) {
    std::vector<char> value(facts.u.val_size);
    const char* name = nullptr;
    check(H5Lget_val(file.id(), link.c_str(), value.data(), value.size(), H5P_DEFAULT), action);
    check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &name, nullptr), action);
    if (const auto path = locate(name, file_of(file), "HDF5_EXT_PREFIX")) paths.push_back(*path);
  }
  if (facts.type != H5L_TYPE_HARD) return paths;
  const Handle object(H5Oopen(file.id(), link.c_str(), H5P_DEFAULT), action);
  if (H5Iget_type(object.id()) != H5I_DATASET) return paths;
  const Handle creation(H5Dget_create_plist(object.id()), action);
  for (const RawStretch& stretch : raw_stretches(object, creation)) paths.push_back(stretch.path);
  for (const Source& source : virtual_sources(object, creation)) {
    if (source.path) paths.push_back(*source.path);
  }
  return paths;
}

void add_files_behind(const fs::path& path, std::set<std::string>& found) {
  std::vector<fs::path> named;
  try {
    const Handle file = open_file(path);
    for (const std::string& link : all_links_of(file))
      std::ranges::move(files_named_by(file, link), std::back_inserter(named));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever reads the file will say what is wrong
  }
  for (const fs::path& other : named) {
    std::error_code failure;
    const fs::path real = fs::canonical(other, failure);
    if (!failure && found.insert(real).second) add_files_behind(other, found);
  }
}

}  // namespace

std::vector<Handle> hold_sources(const Handle& dataset) {
  const Lock lock;
  std::vector<Handle> held;
  hold(dataset, 0, held);
  return held;
}

std::vector<std::string> files_behind(const std::string& path) {
  const Lock lock;
  std::set<std::string> found;
  add_files_behind(path, found);
  return {found.begin(), found.end()};
}

}  // namespace coppice::hdf5
