# Each fuzz_*.cpp is a libFuzzer entry point. Here it is linked to a seeded driver, so that any compiler runs
# a short campaign; docs/text.md has the command for a real one.
if(NOT TARGET coppice_arrow)
  return()
endif()

add_library(coppice_fuzz_support STATIC text_reading.cpp)
target_include_directories(coppice_fuzz_support PUBLIC .)
target_link_libraries(coppice_fuzz_support PUBLIC coppice_io_csv coppice_io_libsvm coppice_io_files)

option(COPPICE_LIBFUZZER "Link the fuzz targets to libFuzzer (clang only)" OFF)
add_executable(fuzz_text fuzz_text.cpp)
target_link_libraries(fuzz_text PRIVATE coppice_fuzz_support)
if(COPPICE_LIBFUZZER)
  target_link_options(fuzz_text PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz_text PRIVATE driver.cpp)
  add_test(NAME fuzz_text COMMAND fuzz_text 1500 "${CMAKE_CURRENT_SOURCE_DIR}/text_seeds")
endif()
