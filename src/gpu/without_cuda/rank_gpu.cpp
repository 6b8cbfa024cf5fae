#include "gpu/rank_gpu.h"

namespace coppice {
namespace {

[[noreturn]] void refuse() { throw NoGpu("this program was built without CUDA"); }

}  // namespace

bool gpus_are_emulated() { return false; }
FoundGpu find_gpu(int /*node_rank*/) { refuse(); }
std::unique_ptr<Device> open_gpu(Comm& /*comm*/, const FoundGpu& /*gpu*/) { refuse(); }
void connect_gpus(Device& /*opened*/) { refuse(); }

}  // namespace coppice
