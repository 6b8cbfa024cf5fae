# The module coppice._engine, and what else of the package is not written by hand.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

# With nanobind's runtime in a package of its own, one wheel serves every Python from 3.11 on.
file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/bindings/*.cpp")
nanobind_add_module(_engine BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_engine PRIVATE coppice_output_recorder coppice_gpu coppice_io_model_file coppice_io_xgboost)
target_compile_options(_engine PRIVATE -O2 -Wno-attributes) # the engine's types are visible, and nanobind's are not
coppice_compile_as_one(_engine)
# No symbol of ours or of HDF5's meets those of another package.
target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
target_link_options(_engine PRIVATE LINKER:--wrap=stdout,--wrap=stderr) # see standard_streams.cpp

add_custom_command(OUTPUT _parameters.py
                   COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/write_parameters.py"
                           "${PROJECT_BINARY_DIR}/job.schema.json" _parameters.py
                   DEPENDS schema "${PROJECT_BINARY_DIR}/job.schema.json" write_parameters.py)
add_custom_target(python_parameters DEPENDS _parameters.py)
add_dependencies(_engine python_parameters)

install(TARGETS _engine LIBRARY DESTINATION coppice COMPONENT python EXCLUDE_FROM_ALL)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_parameters.py" ../slurm/cpu.sbatch ../slurm/gpu.sbatch
        DESTINATION coppice COMPONENT python EXCLUDE_FROM_ALL)
set_target_properties(_engine PROPERTIES EXCLUDE_FROM_ALL ON INSTALL_RPATH_USE_LINK_PATH ON)
