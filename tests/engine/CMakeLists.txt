coppice_test(engine LINK coppice_engine coppice_gpu RANKS 1 2 4)

# The engine links into a shared object, and no MPI comes with it.
add_library(engine_without_mpi MODULE $<TARGET_OBJECTS:coppice_engine>)
target_link_libraries(engine_without_mpi PRIVATE coppice_engine coppice_gpu)
target_link_options(engine_without_mpi PRIVATE LINKER:--no-undefined)
set_target_properties(engine_without_mpi PROPERTIES LINKER_LANGUAGE CXX)
add_test(NAME engine_without_mpi COMMAND ldd $<TARGET_FILE:engine_without_mpi>)
set_tests_properties(engine_without_mpi PROPERTIES FAIL_REGULAR_EXPRESSION "mpi|hdf5|arrow")
