# The same cases run on the emulated GPU and, where the build has CUDA, on a real one.
add_library(coppice_trials STATIC trials.cpp)
target_link_libraries(coppice_trials PUBLIC coppice_gpu_common)
coppice_expose_headers(coppice_trials tests/cuda)

add_library(coppice_cuda_cases OBJECT kernels_test.cpp)
target_link_libraries(coppice_cuda_cases PUBLIC coppice_trials coppice_support)
coppice_expose_headers(coppice_cuda_cases kernels/cuda)
foreach(target coppice_trials coppice_cuda_cases)
  target_compile_options(${target} PRIVATE -O1)
endforeach()

function(coppice_cuda_test name gpu_layer)
  add_executable(test_${name})
  target_link_libraries(test_${name} PRIVATE coppice_cuda_cases ${gpu_layer})
  add_test(NAME ${name} COMMAND "${MPIEXEC_EXECUTABLE}" --bind-to none -n 1 $<TARGET_FILE:test_${name}>)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${COPPICE_TEST_ENVIRONMENT}" TIMEOUT 600)
endfunction()

coppice_cuda_test(cuda_emulated coppice_gpu_emulated)
set_tests_properties(cuda_emulated PROPERTIES FAIL_REGULAR_EXPRESSION "NO GPU")
if(NOT TARGET coppice_cuda)
  return()
endif()
coppice_cuda_test(cuda_on_gpu coppice_gpu)
set_tests_properties(cuda_on_gpu PROPERTIES SKIP_REGULAR_EXPRESSION "NO GPU")

set(bench "$<TARGET_NAME_IF_EXISTS:bench_kernels>") # defined later, and only with COPPICE_BENCHMARKS
add_custom_target(gpu-bundle COMMAND "${PROJECT_SOURCE_DIR}/scripts/gpu-bundle" "${PROJECT_BINARY_DIR}"
                                     $<TARGET_FILE:coppice> $<TARGET_FILE:test_cuda_on_gpu>
                                     "$<$<BOOL:${bench}>:$<TARGET_FILE:${bench}>>"
                  COMMAND_EXPAND_LISTS VERBATIM)
