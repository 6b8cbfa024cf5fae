# coppice_app is the whole program but for choose_device, so that the tests can link the same objects with an
# emulated GPU.
file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*.cpp")
add_library(coppice_app OBJECT ${sources})
target_link_libraries(coppice_app PUBLIC coppice_report
                                  PRIVATE coppice_page coppice_plan coppice_convert coppice_generate coppice_sql coppice_parquet_table
                                          coppice_hdf5 CLI11::CLI11 nlohmann_json::nlohmann_json)
coppice_expose_headers(coppice_app src/app)
coppice_expose_headers(coppice_app src/gpu)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O1) # CLI11 is slow to optimise

add_executable(coppice)
target_link_libraries(coppice PRIVATE coppice_app coppice_gpu)
set_target_properties(coppice PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
