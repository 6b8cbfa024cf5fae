// The roll call, for a rank that waits for letters and not in a collective.
#pragma once

#include <string>

namespace coppice {

// Of so many consecutive ranks of the world, this one not among them. Such as "rank 3 (node7) has stopped or
// is stuck". It takes seconds, and only the thread that started MPI may call it.
std::string find_stalled_ranks(int first_rank, int ranks);

}  // namespace coppice
