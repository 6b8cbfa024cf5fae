// Runs every test on every rank. Rank 0 reports in full, and the others only their failures.
#include <gtest/gtest.h>

#include "comm/comm.h"
#include "comm/mpi/mpi_comm.h"
#include "comm/mpi/session.h"

int main(int argc, char** argv) {
  const coppice::MpiSession session;
  GTEST_FLAG_SET(brief, !coppice::world_comm().is_root());
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
