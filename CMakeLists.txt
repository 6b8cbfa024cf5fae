cmake_minimum_required(VERSION 3.22)
project(coppice VERSION 0.1.0 LANGUAGES C CXX) # FindHDF5 needs C

option(COPPICE_MPI "Use MPI, and build the program. Without it there is the library, on one rank" ON)
option(COPPICE_PYTHON "Build the Python package's module, as pip does" OFF)
option(COPPICE_TESTS "Build the tests and the emulated CUDA program" OFF)
option(COPPICE_BENCHMARKS "Build the kernel benchmarks" OFF)
option(COPPICE_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Flags)
include(Dependencies)
include(Arrow)
include(Layers)

# A layer sees the headers of those that it USES, and of theirs. docs/architecture.md says what each is for.

# ---- The engine. It links neither MPI nor any file format's library.
coppice_layer(kernels/api USES Threads::Threads)
coppice_layer(kernels/cpu HOT USES api LINKS hwy::hwy)
coppice_layer(src/base HOT USES api fmt::fmt cereal::cereal LINKS hwy::hwy utf8proc::utf8proc Iconv::Iconv)
coppice_layer(src/objective USES base)
coppice_layer(src/config COLD USES objective LINKS yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json)
coppice_layer(src/comm USES base)
coppice_layer(src/checkpoint COLD USES base LINKS xxHash::xxhash)
coppice_layer(src/io/source HOT USES config comm LINKS hwy::hwy)
coppice_layer(src/table USES io/source LINKS xxHash::xxhash)
coppice_layer(src/io/memory USES table)
coppice_layer(src/bins HOT USES table LINKS hwy::hwy)
coppice_layer(src/model HOT USES objective LINKS hwy::hwy)
coppice_layer(src/dataset USES bins model LINKS xxHash::xxhash)
coppice_layer(src/metrics HOT USES config comm model LINKS hwy::hwy)
coppice_layer(src/folds USES dataset metrics)
coppice_layer(src/tree HOT USES comm LINKS xxHash::xxhash)
coppice_layer(src/ensemble HOT USES tree config model LINKS hwy::hwy)
coppice_layer(src/statistics HOT USES ensemble dataset)
coppice_layer(src/fit USES statistics folds)
coppice_layer(src/search USES fit)
coppice_layer(src/scheduler COLD USES search checkpoint LINKS xxHash::xxhash)
coppice_layer(src/engine COLD USES scheduler io/memory)
coppice_expose_headers(coppice_engine src/device) # whoever links the engine adds coppice_gpu, or the emulated one
include(Cuda)

# ---- Files
coppice_layer(src/io/hdf5_api COLD USES base HDF5::HDF5 LINKS liblzf::liblzf)
coppice_layer(src/io/hdf5 USES io/source LINKS io/hdf5_api hwy::hwy libdeflate::libdeflate)
coppice_arrow_layer(src/io/parquet USES io/source LINKS nlohmann_json::nlohmann_json)
coppice_arrow_layer(src/io/text USES io/source LINKS $<TARGET_NAME_IF_EXISTS:LibArchive::LibArchive>)
coppice_layer(src/io/csv USES io/text)
coppice_layer(src/io/libsvm USES io/text)
coppice_arrow_layer(src/io/write USES io/source LINKS io/hdf5_api)
coppice_layer(src/io/sql COLD USES io/source LINKS io/write io/parquet)
coppice_layer(src/io/files COLD USES table
              LINKS io/hdf5 io/hdf5_api io/parquet io/csv io/libsvm io/sql xxHash::xxhash nlohmann_json::nlohmann_json)
coppice_layer(src/io/model_file USES model LINKS io/hdf5_api xxHash::xxhash libdeflate::libdeflate)
coppice_layer(src/io/xgboost COLD USES model nlohmann_json::nlohmann_json)
if(COPPICE_DUCKDB)
  target_compile_definitions(coppice_io_sql PRIVATE COPPICE_DUCKDB_AT_BUILD="${COPPICE_DUCKDB}")
endif()

if(COPPICE_MPI)
  coppice_layer(src/comm/mpi USES comm MPI::MPI_CXX)
endif()
include(Library) # of all the layers so far

# ---- What the program and the Python package share
coppice_layer(src/predict USES table model io/write)
coppice_layer(src/output/insight USES ensemble metrics)
coppice_layer(src/output/folder COLD USES checkpoint comm LINKS xxHash::xxhash)
coppice_layer(src/output/files COLD USES search predict output/insight output/folder
              LINKS io/model_file nlohmann_json::nlohmann_json)
coppice_layer(src/output/console COLD USES output/files)
coppice_layer(src/output/page COLD USES output/console scheduler LINKS nlohmann_json::nlohmann_json)
include(Page)
coppice_layer(src/output/recorder COLD USES engine output/page)
include(Schema)

if(COPPICE_PYTHON)
  add_subdirectory(python)
endif()
if(NOT COPPICE_MPI)
  return()
endif()

# ---- The program
coppice_layer(src/plan COLD USES output/console LINKS nlohmann_json::nlohmann_json)
coppice_layer(src/io/convert USES table LINKS io/hdf5_api comm/mpi)
coppice_layer(src/generate USES io/convert LINKS io/write libdeflate::libdeflate)
add_subdirectory(src/cli)
include(Install)

if(COPPICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(COPPICE_BENCHMARKS)
  add_subdirectory(bench)
endif()
