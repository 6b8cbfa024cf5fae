# All that coppice needs, for users without root. docs/install.md says how to build in it.
name: coppice
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=14 # nvcc 13 takes no compiler past 15
  - cmake
  - ninja
  - openmpi
  - hdf5=*=mpi_openmpi*
  - yaml-cpp
  - cli11
  - nlohmann_json
  - fmt
  - libhwy
  - xxhash
  - libdeflate
  - liblzf
  - cereal
  - libutf8proc
  - libparquet
  - libarchive
  - duckdb-cli
  # For GPUs:
  # - cuda-version=13.0
  # - cuda-nvcc
  # - cuda-cudart-dev
  # - cuda-cudart-static
  # - cuda-nvtx-dev
  # - nccl
