# Configures only where the program and its tests can be built. scripts/setup asks it before installing.
cmake_minimum_required(VERSION 3.22)
project(probe LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
option(COPPICE_MPI "" ON)
include(../../cmake/Dependencies.cmake)
include(../../cmake/Arrow.cmake)
find_package(LibArchive REQUIRED) # before Arrow is there to ask for it
if(COPPICE_MPI AND NOT MPIEXEC_EXECUTABLE)
  message(FATAL_ERROR "Could not find mpirun")
elseif(NOT COPPICE_MPI AND HDF5_IS_PARALLEL)
  message(FATAL_ERROR "Could not find an HDF5 that is built without MPI")
endif()

if(COPPICE_TESTS)
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
  find_package(Boost REQUIRED COMPONENTS context)
  if(NOT TARGET GTest::gmock)
    message(FATAL_ERROR "Could not find GoogleMock")
  endif()
endif()
