// NCCL's calls, for a non-blocking communicator of any of the ranks. A call often returns ncclInProgress, and
// then takes effect only after some polls.
#include <emulation.h>
#include <mpi.h>
#include <nccl.h>

#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "common.h"
#include "device_memory.h"
#include "stream.h"

using namespace coppice::emulation;

struct ncclComm {
  MPI_Comm ranks = MPI_COMM_NULL;
  std::function<void()> unfinished_call;
  ncclResult_t error = ncclSuccess;
  bool finalized = false;
  std::shared_ptr<bool> aborted = std::make_shared<bool>(false);  // queued sums outlive the communicator
};

namespace {

constexpr int first_tag = 1000;  // beyond the program's own

// As in NCCL, the ranks find each other through the maker of the id.
MPI_Comm meet(ncclUniqueId id, int rank, int ranks) {
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  std::vector<int> members(ranks);
  if (world_rank == id.maker) {
    members[rank] = world_rank;
    for (int heard = 1; heard < ranks; ++heard) {
      int place = 0;
      MPI_Status status;
      MPI_Recv(&place, 1, MPI_INT, MPI_ANY_SOURCE, id.tag, MPI_COMM_WORLD, &status);
      members.at(place) = status.MPI_SOURCE;
    }
    for (const int member : members) {
      if (member != world_rank) MPI_Send(members.data(), ranks, MPI_INT, member, id.tag, MPI_COMM_WORLD);
    }
  } else {
    MPI_Send(&rank, 1, MPI_INT, id.maker, id.tag, MPI_COMM_WORLD);
    MPI_Recv(members.data(), ranks, MPI_INT, id.maker, id.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, ranks, members.data(), &group);
  MPI_Comm_create_group(MPI_COMM_WORLD, group, id.tag + 1, &made);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return made;
}

ncclResult_t now_or_later(ncclComm_t comm, std::function<void()> call) {
  require(!comm->unfinished_call, "an NCCL call was made while another was in progress");
  if (chance()() % 2 == 0) {
    comm->unfinished_call = std::move(call);
    return ncclInProgress;
  }
  call();
  return ncclSuccess;
}

// MPI works on a copy, as it may touch its buffer while device memory is closed.
struct Sum {
  std::vector<int64_t> values;
  MPI_Request request = MPI_REQUEST_NULL;
};

void enqueue_sum(const int64_t* from, int64_t* to, size_t count, ncclComm_t comm, cudaStream_t stream) {
  if (const bool fails = is_due(Fault::nccl_error); fails || is_due(Fault::nccl_stall)) {
    if (fails) comm->error = ncclRemoteError;
    stream->queue.emplace_back([aborted = comm->aborted] { return *aborted; });
    return;
  }
  // A GPU would reach the sum unasked, and other ranks may count on that.
  while (!stream->advance()) std::this_thread::yield();
  const auto sum = std::make_shared<Sum>();
  {
    const DeviceMemory::Access access;
    sum->values.assign(from, from + count);
  }
  MPI_Iallreduce(MPI_IN_PLACE, sum->values.data(), static_cast<int>(count), MPI_INT64_T, MPI_SUM, comm->ranks,
                 &sum->request);
  stream->queue.emplace_back([sum, to, aborted = comm->aborted] {
    if (*aborted) return true;
    int done = 0;
    MPI_Test(&sum->request, &done, MPI_STATUS_IGNORE);
    if (done != 0) std::memcpy(to, sum->values.data(), sum->values.size() * sizeof(int64_t));
    return done != 0;
  });
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t status) {
  return status == ncclRemoteError ? "a remote process exited or the network failed" : "invalid use";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  static int made = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &id->maker);
  id->tag = first_tag + 2 * made++;
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  if (id.tag < first_tag || rank >= ranks || config->blocking != 0) return ncclInvalidArgument;
  *comm = new ncclComm;
  return now_or_later(*comm, [=, made = *comm] { made->ranks = meet(id, rank, ranks); });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (comm->unfinished_call && chance()() % 2 == 0) std::exchange(comm->unfinished_call, nullptr)();
  *state = comm->unfinished_call ? ncclInProgress : comm->error;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t /*type*/,
                           ncclRedOp_t /*operation*/, ncclComm_t comm, cudaStream_t stream) {
  const size_t bytes = count * sizeof(int64_t);
  require(DeviceMemory::instance().holds(from, bytes) && DeviceMemory::instance().holds(to, bytes),
          "NCCL was given what is not device memory");
  if (comm->finalized) return ncclInvalidUsage;
  ++counters().collectives;
  return now_or_later(comm, [=] {
    enqueue_sum(static_cast<const int64_t*>(from), static_cast<int64_t*>(to), count, comm, stream);
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return now_or_later(comm, [comm] { comm->finalized = true; });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  require(comm->finalized, "a non-blocking communicator was destroyed before it was finalized");
  MPI_Comm_free(&comm->ranks);
  delete comm;
  return ncclSuccess;
}

// The MPI communicator is left, as freeing one needs the other ranks.
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  ++counters().aborted_communicators;
  *comm->aborted = true;
  delete comm;
  return ncclSuccess;
}
