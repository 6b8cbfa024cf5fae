find_package(benchmark REQUIRED)

add_executable(bench_kernels kernels.cpp stage.cpp "${PROJECT_SOURCE_DIR}/tests/support/code_table.cpp")
coppice_expose_headers(bench_kernels tests/support)
target_link_libraries(bench_kernels PRIVATE coppice_base coppice_cpu benchmark::benchmark)
if(TARGET coppice_cuda)
  target_link_libraries(bench_kernels PRIVATE coppice_cuda)
  target_compile_definitions(bench_kernels PRIVATE COPPICE_WITH_CUDA)
endif()

add_executable(coppice-replay replay.cpp)
target_link_libraries(coppice-replay PRIVATE coppice_cli coppice_gpu)
target_link_options(coppice-replay PRIVATE LINKER:--wrap=nanosleep,--wrap=pthread_mutex_lock,--wrap=sched_getaffinity)
