# For LD_PRELOAD, by tests/jobs/faults.py.
add_library(coppice_faults MODULE faults.cpp)
target_link_libraries(coppice_faults PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(coppice_faults PRIVATE -U_FORTIFY_SOURCE)
set_target_properties(coppice_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
