#include "io/convert/parallel_write.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/atomic_file.h"
#include "base/error.h"
#include "comm/bytes.h"
#include "comm/mpi/mpi_comm.h"
#include "io/convert/table_skeleton.h"
#include "io/hdf5_api/file.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Handle;

// Open MPI 4 copies a file's path, and a suffix, into a buffer of 256 bytes.
constexpr size_t longest_mpi_path = 220;

// HDF5 crashes at the end of MPI once it has failed to close a file. So rank 0 takes over any rank's failure,
// and aborts the job when it has removed the draft.
void agree_on_hdf5(Comm& comm, const fs::path& path, const std::function<void()>& work) {
  std::string failure;
  agree_on_writing(comm, [&] {
    try {
      work();
    } catch (const hdf5::Error& error) {
      failure = fmt::format("{}: {}; choose an --output with room", path.string(), error.what());
    }
  });
  const auto first_failed = static_cast<int>(comm.min(failure.empty() ? comm.size() : comm.rank()));
  if (first_failed == comm.size()) return;
  comm.broadcast(failure, first_failed);
  if (!comm.is_root()) comm.barrier();  // until the abort
  throw std::runtime_error(failure);
}

// A full disk shows now, and not after hours.
void reserve_room(const fs::path& draft, const fs::path& path) {
  const auto bytes = static_cast<off_t>(fs::file_size(draft));
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CLOEXEC);
  const int refusal = fallocate(descriptor, 0, 0, bytes) == 0 ? 0 : errno;
  close(descriptor);
  if (refusal != ENOSPC && refusal != EDQUOT) return;
  throw std::system_error(refusal, std::generic_category(),
                          fmt::format("cannot write {} bytes to {}", bytes, path.string()));
}

// Tells a file from one of the same name on another disk. Empty if there is none.
std::string stamp_of(const fs::path& path) {
  std::error_code failure;
  const auto bytes = fs::file_size(path, failure);
  const auto changed = fs::last_write_time(path, failure);
  return failure ? "" : fmt::format("{} {}", bytes, changed.time_since_epoch().count());
}

std::vector<const char*> texts_in(const Bytes& bytes) {
  std::vector<const char*> texts;
  for (size_t at = 0; at < bytes.size(); at += std::strlen(texts.back()) + 1)
    texts.push_back(reinterpret_cast<const char*>(&bytes[at]));
  return texts;
}

// The file, as one of its writers has it open.
class OpenTable {
 public:
  OpenTable(Comm& writers, const fs::path& path, std::span<const StoredMember> members) {
    const hdf5::Lock lock;
    constexpr std::string_view action = "open the file";
    const Handle access(H5Pcreate(H5P_FILE_ACCESS), action);
    if (writers.size() > 1)
      check(H5Pset_fapl_mpio(access.id(), borrow_mpi_handle(writers), MPI_INFO_NULL), action);
    check(H5Pset_sieve_buf_size(access.id(), 0), action);  // each dataset would keep one
    file_ = Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, access.id()), action);
    const std::vector<std::string> links = member_links(members);
    for (size_t member = 0; member < members.size(); ++member) {
      std::vector<Handle>& arrays = arrays_.emplace_back();
      if (members[member].form != StoredMember::Form::sparse) {
        arrays.push_back(hdf5::open_dataset(file_, links[member]));
        continue;
      }
      for (const char* name : {"/data", "/indices", "/indptr"})
        arrays.push_back(hdf5::open_dataset(file_, links[member] + name));
    }
  }

  void write(const StoredSlice& slice) const {
    if (slice.bytes.empty()) return;
    const hdf5::Lock lock;
    constexpr std::string_view action = "write rows";
    const Handle& dataset = arrays_[slice.member][static_cast<size_t>(slice.array)];
    const Handle type(H5Dget_type(dataset.id()), action);
    std::vector<hsize_t> count = hdf5::shape_of(dataset);
    const std::vector<const char*> texts =
        H5Tis_variable_str(type.id()) > 0 ? texts_in(slice.bytes) : std::vector<const char*>();
    const std::span<const std::byte> bytes =
        texts.empty() ? std::span(slice.bytes) : std::as_bytes(std::span(texts));
    count[0] = bytes.size() / H5Tget_size(type.id()) / (count.size() > 1 ? count[1] : 1);
    const std::array<hsize_t, 2> start = {static_cast<hsize_t>(slice.first), 0};
    const Handle in_file(H5Dget_space(dataset.id()), action);
    check(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
          action);
    const Handle in_memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr), action);
    check(H5Dwrite(dataset.id(), type.id(), in_memory.id(), in_file.id(), H5P_DEFAULT, bytes.data()), action);
  }

  void close() {  // collective among the writers
    arrays_.clear();
    file_.close();
  }

 private:
  Handle file_;
  std::vector<std::vector<Handle>> arrays_;  // by member, then by StoredSlice::Array
};

// Who writes for whom.
struct Delivery {
  std::optional<int> writer;  // if this rank does not see the file
  std::vector<int> senders;

  Delivery(Comm& comm, bool is_writer) {
    const std::vector<uint8_t> are_writers = all_gather_joined(comm, std::vector<uint8_t>{is_writer});
    std::vector<int> writers;
    std::vector<int> others;
    for (int rank = 0; rank < comm.size(); ++rank)
      (are_writers[rank] != 0 ? writers : others).push_back(rank);
    for (size_t other = 0; other < others.size(); ++other) {
      const int its_writer = writers[other % writers.size()];
      if (others[other] == comm.rank()) writer = its_writer;
      if (its_writer == comm.rank()) senders.push_back(others[other]);
    }
  }
};

// Collective. A writer takes one message at a time, and all of them even after a failure.
void write_round(Comm& comm, const Delivery& delivery, const OpenTable* table, const fs::path& path,
                 std::vector<std::vector<StoredSlice>>& by_lane) {
  std::exception_ptr failure;
  const auto write = [&](const StoredSlice& slice) {
    try {
      if (!failure) table->write(slice);
    } catch (const hdf5::Error&) {
      failure = std::current_exception();
    }
  };
  for (std::vector<StoredSlice>& slices : by_lane) {
    if (delivery.writer) {
      comm.send(pack(slices), *delivery.writer);
    } else {
      std::ranges::for_each(slices, write);
    }
    slices.clear();
    for (const int sender : delivery.senders) {
      for (const StoredSlice& slice : unpack<std::vector<StoredSlice>>(comm.receive(sender))) write(slice);
    }
  }
  agree_on_hdf5(comm, path, [&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void write_rows(const Rounds& rounds, const fs::path& path, const fs::path& draft, bool is_writer,
                std::span<const StoredMember> members, std::span<const WritePass> passes) {
  Comm& comm = rounds.comm;
  const Delivery delivery(comm, is_writer);
  Comm writers = comm.split(is_writer ? 0 : 1);
  std::unique_ptr<OpenTable> table;
  std::vector<std::vector<StoredSlice>> by_lane(rounds.threads);
  try {
    agree_on_hdf5(comm, path, [&] {
      if (is_writer) table = std::make_unique<OpenTable>(writers, draft, members);
    });
    for (const WritePass& pass : passes) {
      rounds.run(
          pass.tasks, pass.lane_rows, [&](const LaneRows& rows) { pass.encode(rows, by_lane[rows.lane]); },
          [&] { write_round(comm, delivery, table.get(), path, by_lane); });
    }
  } catch (const InputError&) {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (...) {
    // This rank fails alone, and closing the file would wait for the others for ever.
    [[maybe_unused]] const OpenTable* const left_open = table.release();
    throw;
  }
  agree_on_hdf5(comm, path, [&] {
    if (table) table->close();
  });
}

}  // namespace

int64_t write_table_in_parallel(const Rounds& rounds, const fs::path& path, int64_t rows,
                                std::span<const StoredMember> members, std::span<const WritePass> passes) {
  Comm& comm = rounds.comm;
  std::optional<AtomicFile> file;
  std::string draft_name;
  std::string stamp;
  agree_on_hdf5(comm, path, [&] {
    if (!comm.is_root()) return;
    const fs::path& draft = file.emplace(path).temporary_path();
    write_table_skeleton(draft, rows, members);
    reserve_room(draft, path);
    draft_name = draft.filename();
    const bool has_texts = std::ranges::count(members, StoredMember::Form::texts, &StoredMember::form) > 0;
    stamp = draft.native().size() <= longest_mpi_path && !has_texts ? stamp_of(draft) : "for rank 0 alone";
  });
  comm.broadcast(draft_name);
  comm.broadcast(stamp);
  const fs::path draft = path.parent_path() / draft_name;
  const bool is_writer =
      comm.is_root() || (draft.native().size() <= longest_mpi_path && stamp_of(draft) == stamp);
  write_rows(rounds, path, draft, is_writer, members, passes);

  int64_t bytes = 0;
  agree_on_writing(comm, [&] {
    if (!file) return;
    bytes = static_cast<int64_t>(fs::file_size(draft));
    file->commit();
  });
  return comm.sum(bytes);
}

}  // namespace coppice
