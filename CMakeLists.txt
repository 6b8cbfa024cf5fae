cmake_minimum_required(VERSION 3.22)
project(coppice VERSION 0.1.0 LANGUAGES C CXX) # FindHDF5 needs C

option(COPPICE_TESTS "Build the tests and the emulated CUDA program" OFF)
option(COPPICE_BENCHMARKS "Build the kernel benchmarks" OFF)
option(COPPICE_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Flags)
include(Dependencies)
include(Arrow)
include(Layers)

# Each layer sees only the headers of those that it depends on.
coppice_layer(kernels/api PUBLIC OpenMP::OpenMP_CXX)
coppice_layer(kernels/cpu PUBLIC coppice_api PRIVATE hwy::hwy)
coppice_layer(src/base PUBLIC coppice_api fmt::fmt PRIVATE hwy::hwy)
coppice_layer(src/config PUBLIC coppice_base PRIVATE yaml-cpp::yaml-cpp)
coppice_layer(src/comm PUBLIC coppice_base PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
coppice_layer(src/hdf5 PUBLIC coppice_base HDF5::HDF5 MPI::MPI_CXX)
coppice_layer(src/source PUBLIC coppice_config coppice_comm PRIVATE hwy::hwy)
coppice_layer(src/hdf5_table PUBLIC coppice_source PRIVATE coppice_hdf5 hwy::hwy libdeflate::libdeflate)
coppice_arrow_layer(src/parquet_table PUBLIC coppice_source PRIVATE hwy::hwy)
coppice_arrow_layer(src/text_table PUBLIC coppice_source)
coppice_arrow_layer(src/table_writer PUBLIC coppice_source PRIVATE coppice_hdf5)
coppice_layer(src/sql PUBLIC coppice_source PRIVATE coppice_table_writer coppice_parquet_table)
coppice_layer(src/data PUBLIC coppice_source
              PRIVATE coppice_hdf5_table coppice_parquet_table coppice_text_table coppice_sql coppice_hdf5 hwy::hwy
                      libdeflate::libdeflate xxHash::xxhash)
coppice_layer(src/convert PUBLIC coppice_data PRIVATE coppice_hdf5)
coppice_layer(src/generate PUBLIC coppice_source PRIVATE coppice_table_writer coppice_convert coppice_hdf5
                                                       libdeflate::libdeflate)
coppice_layer(src/checkpoint PUBLIC coppice_comm PRIVATE xxHash::xxhash)
coppice_layer(src/model PUBLIC coppice_base PRIVATE coppice_hdf5 xxHash::xxhash libdeflate::libdeflate)
coppice_layer(src/score PUBLIC coppice_config coppice_comm coppice_model PRIVATE hwy::hwy)
coppice_layer(src/tree PUBLIC coppice_comm)
coppice_layer(src/ensemble PUBLIC coppice_tree coppice_config coppice_model)
coppice_layer(src/search PUBLIC coppice_ensemble coppice_data coppice_score coppice_checkpoint PRIVATE xxHash::xxhash)
coppice_layer(src/report PUBLIC coppice_search coppice_table_writer PRIVATE nlohmann_json::nlohmann_json xxHash::xxhash)
include(Cuda)
add_subdirectory(src/app)

if(COPPICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(COPPICE_BENCHMARKS)
  add_subdirectory(bench)
endif()
