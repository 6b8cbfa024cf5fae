#include "io/files/input_union.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/file_stamp.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "comm/views.h"
#include "io/files/input_files.h"
#include "io/files/table_logs.h"

namespace coppice {
namespace {

// Two copies are compared in so many blocks, evenly spaced from head to tail. A smaller file is read whole.
constexpr int64_t sample_blocks = 16;
constexpr int64_t sample_block_bytes = 64 << 10;

int64_t hash_of(std::span<const std::byte> bytes) {  // never negative
  return static_cast<int64_t>(XXH3_64bits(bytes.data(), bytes.size()) >> 1U);
}

void agree_naming_rank(Comm& comm, const std::function<void()>& work) {
  comm.agree([&] {
    try {
      work();
    } catch (const InputError& error) {
      if (comm.is_root()) throw;
      throw InputError("on rank {}, {}", comm.rank(), error.what());
    }
  });
}

// Without ./ and doubled slashes. Where .. leads depends on links and variables, so it stays.
std::string identity_of(const std::string& name) {
  std::filesystem::path plain;
  for (const std::filesystem::path& step : std::filesystem::path(name)) {
    if (step != ".") plain /= step;
  }
  return plain;
}

struct NaturalOrder {
  bool operator()(const std::string& left, const std::string& right) const {
    return natural_less(left, right);
  }
};

using FilesByName = std::map<std::string, FoundFile, NaturalOrder>;

// Collective. By entry. Of the ranks that see the same names, only one sends them.
std::vector<FilesByName> gather_listings(Comm& comm, const std::vector<std::vector<InputFile>>& mine) {
  ByteWriter writer;
  for (size_t entry = 0; entry < mine.size(); ++entry) {
    for (const InputFile& file : mine[entry]) writer.put(entry, file.name, file.group);
  }
  const std::vector<SharedView> viewers = gather_views(comm, writer.take());

  std::vector<FilesByName> all(mine.size());
  for (const auto& [ranks, listing] : viewers) {
    for (ByteReader reader(listing); !reader.done();) {
      FilesByName& files = all[reader.get<size_t>()];
      FoundFile& file = files[reader.get<std::string>()];
      file.group = reader.get<std::string>();
      if (viewers.size() > 1) file.holders.insert(file.holders.end(), ranks.begin(), ranks.end());
    }
  }
  for (size_t entry = 0; entry < mine.size(); ++entry) {
    for (const InputFile& file : mine[entry]) all[entry].at(file.name).path = file.path;
  }
  return all;
}

void tidy_holders(std::vector<int>& holders, int ranks) {
  std::ranges::sort(holders);
  holders.erase(std::ranges::unique(holders).begin(), holders.end());
  if (std::ssize(holders) == ranks) holders = std::vector<int>();
}

[[noreturn]] void refuse_unreadable(const FoundFile& file) {
  throw InputError("cannot read {}: {}", file.path, std::generic_category().message(errno));
}

FileStamp stamp_of(const FoundFile& file) {
  const std::optional<FileStamp> stamp = stamp_of_file(file.path);
  if (!stamp) refuse_unreadable(file);
  if (std::error_code ignored; !std::filesystem::is_regular_file(file.path, ignored)) {
    throw InputError("{} is a pipe or a device, and the rows are read more than once; save them in a file",
                     file.path);
  }
  return *stamp;
}

int64_t sample_hash(const FoundFile& file) {
  const int64_t block = file.bytes <= sample_blocks * sample_block_bytes ? file.bytes : sample_block_bytes;
  const int64_t blocks = block == file.bytes ? 1 : sample_blocks;
  std::vector<char> sample(blocks * block);
  std::ifstream stream(file.path, std::ios::binary);
  for (int64_t index = 0; index < blocks; ++index) {
    const int64_t offset = index == 0 ? 0 : (file.bytes - block) * index / (blocks - 1);
    if (!stream.seekg(offset).read(sample.data() + index * block, block)) refuse_unreadable(file);
  }
  return hash_of(std::as_bytes(std::span(sample)));
}

// One value for each file, from the ranks that have one.
class Votes {
 public:
  explicit Votes(size_t files) : own_(files, none) {}

  void cast(size_t file, int64_t value) { own_[file] = value; }

  void count(Comm& comm) {  // collective
    highest_ = own_;
    comm.max(highest_);
    lowest_ = own_;
    std::ranges::replace(lowest_, none, std::numeric_limits<int64_t>::max());
    comm.min(lowest_);
  }

  int64_t highest(size_t file) const { return highest_[file]; }
  int64_t lowest(size_t file) const { return lowest_[file]; }
  bool differ(size_t file) const { return lowest_[file] < highest_[file]; }

  // Collective. Describes the first rank's copy that has this value.
  std::string witness(Comm& comm, size_t file, int64_t value, const std::string& path) const {
    const auto rank = static_cast<int>(comm.min(own_[file] == value ? comm.rank() : comm.size()));
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::error_code ignored;
    std::string text = fmt::format("rank {} on {} has {}", rank, host.data(),
                                   std::filesystem::absolute(path, ignored).string());
    comm.broadcast(text, rank);
    return text;
  }

 private:
  static constexpr int64_t none = -1;

  std::vector<int64_t> own_;
  std::vector<int64_t> lowest_;
  std::vector<int64_t> highest_;
};

void check_copies_agree(Comm& comm, std::span<const FoundFile> files, const Votes& votes, bool of_sizes) {
  for (size_t index = 0; index < files.size(); ++index) {
    if (!votes.differ(index)) continue;
    const auto copy = [&](int64_t value) {
      return votes.witness(comm, index, value, files[index].path) +
             (of_sizes ? " with " + count_text(value, "byte") : "");
    };
    const std::string one = copy(votes.lowest(index));
    const std::string other = copy(votes.highest(index));
    throw InputError(
        "{} is not the same file everywhere: {}, and {}{}; copy it again or, if they are different parts, "
        "give "
        "them different names",
        files[index].name, one, other, of_sizes ? "" : " with other contents");
  }
}

// A link, or an absolute path beside a relative one. Only the user knows whether its rows should count twice.
NamesByIdentity names_by_identity(std::span<const FoundFile> files, const Votes& stamps) {
  NamesByIdentity names;
  for (size_t index = 0; index < files.size(); ++index) {
    const FoundFile& file = files[index];
    if (file.bytes == 0) continue;
    const auto [first, is_new] = names.try_emplace({stamps.highest(index), file.group}, file.name);
    if (is_new) continue;
    throw InputError("{} and {} are one file; list it once or, if its rows should count twice, copy it",
                     first->second, file.name);
  }
  return names;
}

}  // namespace

std::vector<FoundFile> unite_files(Comm& comm, const std::vector<std::string>& entries, Log& log) {
  std::vector<std::vector<InputFile>> mine;
  agree_naming_rank(comm, [&] {
    for (const std::string& entry : entries) {
      std::vector<InputFile>& files = mine.emplace_back(list_files(entry));
      if (files.size() != 1 || files[0].name != entry) keep_current_files(files);
    }
  });
  std::vector<FilesByName> listings = gather_listings(comm, mine);
  comm.agree([&] {
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      if (listings[entry].empty()) throw InputError("{}", why_no_files(entries[entry], comm.size()));
    }
  });

  std::vector<FoundFile> files;
  std::set<std::string> known;
  std::vector<std::string> repeated;
  for (FilesByName& listing : listings) {
    for (auto& [name, file] : listing) {
      if (!known.insert(identity_of(name)).second) {
        repeated.push_back(name);
        continue;
      }
      file.name = name;
      tidy_holders(file.holders, comm.size());
      files.push_back(std::move(file));
    }
  }
  if (!repeated.empty())
    log.note(fmt::format("listed more than once, and read once: {}", some_names(repeated)));
  return files;
}

NamesByIdentity compare_copies(Comm& comm, std::span<FoundFile> files) {
  Votes sizes(files.size());
  Votes stamps(files.size());
  ByteWriter disk;
  agree_naming_rank(comm, [&] {
    for (size_t index = 0; index < files.size(); ++index) {
      if (!files[index].is_here()) continue;
      const FileStamp stamp = stamp_of(files[index]);
      sizes.cast(index, stamp.bytes);
      stamps.cast(index, hash_of(std::as_bytes(std::span(&stamp, 1))));
      disk.put(index, stamp);
    }
  });
  sizes.count(comm);
  check_copies_agree(comm, files, sizes, true);
  for (size_t index = 0; index < files.size(); ++index) files[index].bytes = sizes.highest(index);

  // A file with one copy is not opened, and the ranks that share a disk share the work on it.
  stamps.count(comm);
  size_t turn = 0;
  size_t sharers = 1;
  for (const std::vector<int>& ranks : ranks_by_view(comm, disk.take())) {
    const auto own = std::ranges::find(ranks, comm.rank());
    if (own == ranks.end()) continue;
    turn = own - ranks.begin();
    sharers = ranks.size();
  }
  Votes contents(files.size());
  agree_naming_rank(comm, [&] {
    for (size_t index = 0, copies = 0; index < files.size(); ++index) {
      if (!files[index].is_here() || !stamps.differ(index)) continue;
      if (copies++ % sharers == turn) contents.cast(index, sample_hash(files[index]));
    }
  });
  contents.count(comm);
  check_copies_agree(comm, files, contents, false);
  return names_by_identity(files, stamps);
}

void choose_inspectors(std::span<FoundFile> files, int ranks) {
  // The files with the least choice go first, and of those the largest.
  std::vector<size_t> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    const FoundFile& file = files[index];
    return std::pair(file.holders.empty() ? ranks : std::ssize(file.holders), -file.bytes);
  });
  std::vector<int64_t> loads(ranks);
  std::set<std::pair<int64_t, int>> by_load;
  for (int rank = 0; rank < ranks; ++rank) by_load.emplace(0, rank);
  for (const size_t index : order) {
    FoundFile& file = files[index];
    const int rank = file.holders.empty()
                         ? by_load.begin()->second
                         : std::ranges::min(file.holders, {}, [&](int holder) { return loads[holder]; });
    by_load.erase({loads[rank], rank});
    loads[rank] += file.bytes + 1;
    by_load.emplace(loads[rank], rank);
    file.inspector = rank;
  }
}

}  // namespace coppice
