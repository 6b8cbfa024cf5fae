# `cmake --install` and `cpack`. The result can be moved: the program finds what comes with it by its own place.
add_dependencies(coppice schema coppice_library)

# Libraries from modules or a conda environment are found where the build found them.
set_target_properties(coppice PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/coppice" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS coppice DESTINATION bin)

set(docs share/doc/coppice)
if(COPPICE_DUCKDB MATCHES "/duckdb_cli/duckdb$")
  install(PROGRAMS "${COPPICE_DUCKDB}" DESTINATION libexec/coppice)
endif()

install(DIRECTORY examples inputs slurm DESTINATION share/coppice USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/job.schema.json" DESTINATION share/coppice)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME coppice)
install(FILES README.md LICENSE NOTICE DESTINATION ${docs})
install(DIRECTORY docs DESTINATION ${docs})

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "coppice-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
include(CPack)
