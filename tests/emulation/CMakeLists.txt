# Runs the CUDA back end's own sources on the CPU, under the address and undefined-behaviour sanitizers.
# It needs neither nvcc nor CUDA's headers.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

# Shared, so that the reducer can load it just as it loads NCCL.
file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
add_library(coppice_emulation SHARED ${sources})
target_include_directories(coppice_emulation PUBLIC include)
target_link_libraries(coppice_emulation PRIVATE Boost::context MPI::MPI_CXX)
target_compile_options(coppice_emulation PUBLIC ${sanitizers} -O1 -g1 -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_options(coppice_emulation PUBLIC ${sanitizers})

set_source_files_properties(${COPPICE_KERNEL_SOURCES} PROPERTIES LANGUAGE CXX)
coppice_add_cuda(_emulated coppice_emulation $<TARGET_FILE_NAME:coppice_emulation>)
target_sources(coppice_gpu_emulated INTERFACE sanitizers/options.cpp)

if(TARGET coppice_cli)
  add_executable(coppice-emulated)
  target_link_libraries(coppice-emulated PRIVATE coppice_cli coppice_gpu_emulated)
  set_target_properties(coppice-emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()

coppice_test(emulation LINK coppice_trials coppice_engine coppice_gpu_emulated $<LINK_ONLY:coppice_emulation> RANKS 1 3)
target_include_directories(test_emulation PRIVATE include)

add_executable(emulation_faults faults/faults.cpp sanitizers/options.cpp)
target_link_libraries(emulation_faults PRIVATE coppice_cuda_emulated coppice_emulation)
function(coppice_expect_of_fault fault output)
  add_test(NAME emulation_with_${fault} COMMAND emulation_faults ${fault})
  set_tests_properties(emulation_with_${fault} PROPERTIES PASS_REGULAR_EXPRESSION "${output}"
                                                          ENVIRONMENT ASAN_OPTIONS=handle_abort=1:symbolize=0)
endfunction()
coppice_expect_of_fault(no_fault "right result")
coppice_expect_of_fault(global_overrun "use-after-poison")
coppice_expect_of_fault(shared_overrun "use-after-poison")
coppice_expect_of_fault(host_uses_device "SEGV")
coppice_expect_of_fault(kernel_uses_host "pointer to host memory")
coppice_expect_of_fault(wrong_copy_kind "not the kind of memory")
coppice_expect_of_fault(divergent_barrier "only some threads")
