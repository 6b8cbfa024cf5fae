// Finds out which ranks a wait was in vain for. For use inside src/comm only, by the thread that started MPI.
#pragma once

#include <mpi.h>

#include <string>

namespace coppice {

// Collective, around all use of the others.
void open_roll_call();
void close_roll_call();

// For a rank that is waiting, and so is not the one that holds the job up.
void answer_roll_call();

// Such as "rank 3 (node7) has stopped or is stuck". If another rank is asking the same, this one first gives
// it time to report and to end the job, so that the user reads one message.
std::string find_stalled_ranks(MPI_Comm among);

}  // namespace coppice
