coppice_test(model LINK coppice_io_model_file coppice_io_hdf5_api hwy::hwy RANKS 1)
target_compile_definitions(test_model PRIVATE MODEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
