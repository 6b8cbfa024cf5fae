// Where this process runs, and what mpirun or srun has told it.
#pragma once

#include <string>

namespace coppice {

std::string host_name();

bool launcher_offers_wiring();  // by which MPI connects the ranks
bool started_by_launcher();
long copies_started();  // of this program, by the launcher's own account

}  // namespace coppice
