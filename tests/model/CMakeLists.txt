coppice_test(model LINK coppice_model coppice_hdf5 hwy::hwy RANKS 1)
target_compile_definitions(test_model PRIVATE MODEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
