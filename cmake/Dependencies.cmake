# The libraries that the program needs, under the target names that the build uses.
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
set(HDF5_PREFER_PARALLEL ${COPPICE_MPI})
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(COPPICE_MPI AND NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial; set HDF5_ROOT to one built with MPI")
endif()
if(HDF5_IS_PARALLEL)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  set_property(TARGET HDF5::HDF5 APPEND PROPERTY INTERFACE_LINK_LIBRARIES MPI::MPI_CXX)
endif()

find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

if(COPPICE_MPI)
  find_package(CLI11 REQUIRED)
endif()
find_package(cereal REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12) # whose core.h otherwise lacks fmt::format
  set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(hwy REQUIRED)
find_package(liblzf REQUIRED)
find_package(nlohmann_json REQUIRED)

# For the libraries that install no CMake package everywhere.
function(coppice_find_library target header library)
  string(REGEX REPLACE ".*::" "" name "${target}")
  string(TOUPPER "${name}" name)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${${name}_LIBRARY}"
                                                        INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()
coppice_find_library(xxHash::xxhash xxhash.h xxhash)
coppice_find_library(libdeflate::libdeflate libdeflate.h deflate)
coppice_find_library(utf8proc::utf8proc utf8proc.h utf8proc)
