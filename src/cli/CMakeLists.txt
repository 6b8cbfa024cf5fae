# coppice_cli is the whole program but for the device, so that the tests can link the same objects with an emulated GPU.
coppice_layer(src/cli COLD OBJECTS USES output/recorder comm/mpi plan generate io/files io/model_file io/xgboost
              LINKS io/sql io/parquet io/hdf5_api CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON) # CLI11 is slow to optimise

add_executable(coppice)
target_link_libraries(coppice PRIVATE coppice_cli coppice_gpu)
set_target_properties(coppice PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
