# coppice_arrow, which reads Parquet and tokenizes text, and the path of the duckdb program. Both are optional.
# They come from the system, or else from the Python packages that scripts/setup puts in .deps/tools.
set(COPPICE_ARROW AUTO CACHE STRING "Read Parquet and text: ON, OFF, or AUTO if Apache Arrow is found")
file(GLOB COPPICE_PACKAGES "${CMAKE_CURRENT_LIST_DIR}/../.deps/tools/lib/python*/site-packages")
file(REAL_PATH "${COPPICE_PACKAGES}" COPPICE_PACKAGES)

find_program(COPPICE_DUCKDB duckdb HINTS "${COPPICE_PACKAGES}/duckdb_cli")

if(COPPICE_ARROW)
  find_package(Arrow CONFIG QUIET)
  if(Arrow_FOUND)
    find_package(Parquet CONFIG QUIET)
  endif()
  file(GLOB COPPICE_WHEEL_LIBRARIES "${COPPICE_PACKAGES}/pyarrow/libarrow.so.*" "${COPPICE_PACKAGES}/pyarrow/libparquet.so.*")
endif()

if(COPPICE_ARROW AND Parquet_FOUND)
  set(COPPICE_WHEEL_LIBRARIES "")
  add_library(coppice_arrow INTERFACE)
  target_link_libraries(coppice_arrow INTERFACE Arrow::arrow_shared Parquet::parquet_shared)
elseif(COPPICE_WHEEL_LIBRARIES)
  add_library(coppice_arrow INTERFACE)
  target_include_directories(coppice_arrow SYSTEM INTERFACE "${COPPICE_PACKAGES}/pyarrow/include")
  target_link_libraries(coppice_arrow INTERFACE ${COPPICE_WHEEL_LIBRARIES})
elseif(COPPICE_ARROW AND NOT COPPICE_ARROW STREQUAL "AUTO")
  message(FATAL_ERROR "COPPICE_ARROW is on, but Apache Arrow with Parquet was not found; run scripts/setup")
else()
  message(STATUS "Building without Apache Arrow: the program reads and writes no Parquet, and reads no CSV")
endif()

# Only compressed text needs it, which a build without Arrow does not read.
if(TARGET coppice_arrow)
  find_package(LibArchive REQUIRED)
endif()
