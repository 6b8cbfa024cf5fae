coppice_test(checkpoint LINK coppice_checkpoint coppice_io_convert RANKS 1)
# What stops a job belongs to the program, which is no library.
target_sources(test_checkpoint PRIVATE ../../src/cli/signals.cpp ../../src/cli/slurm_clock.cpp)
coppice_expose_headers(test_checkpoint src/cli)
