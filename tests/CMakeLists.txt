find_package(GTest REQUIRED)

coppice_layer(tests/support USES comm/mpi GTest::gtest GTest::gmock)

# Open MPI on shared memory and loopback only, with more ranks than cores allowed.
set(COPPICE_TEST_ENVIRONMENT
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_oob_tcp_if_include=lo)

# coppice_test(tree LINK ... RANKS 1 3) makes test_tree from the calling folder's .cpp files, and runs all of
# it on each number of ranks.
function(coppice_test name)
  cmake_parse_arguments(ARG "" "" "LINK;RANKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*.cpp")
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE coppice_support ${ARG_LINK})
  coppice_compile_as_one(test_${name})
  target_compile_options(test_${name} PRIVATE -O1) # tests take longer to compile than to run
  foreach(ranks IN LISTS ARG_RANKS)
    add_test(NAME ${name}_on_${ranks} COMMAND "${MPIEXEC_EXECUTABLE}" --oversubscribe --bind-to none
                                              -n ${ranks} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}_on_${ranks} PROPERTIES ENVIRONMENT "${COPPICE_TEST_ENVIRONMENT}" TIMEOUT 600)
  endforeach()
endfunction()

# For the linter. A test builds it against the installed library.
add_library(example OBJECT EXCLUDE_FROM_ALL ../examples/search_in_memory/main.cpp)
target_link_libraries(example PRIVATE coppice_engine coppice_comm_mpi)

file(GLOB suites CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
