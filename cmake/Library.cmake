# libcoppice, its headers, and the CMake package that finds them: find_package(coppice), then coppice::coppice.
get_property(folders GLOBAL PROPERTY COPPICE_LAYERS)
add_library(coppice_library SHARED)
foreach(folder IN LISTS folders)
  string(REGEX REPLACE "^src/" "" prefix "${folder}")
  install(DIRECTORY "${folder}/" DESTINATION "include/coppice/${prefix}" FILES_MATCHING PATTERN "*.h")
  coppice_target_of(layer "${folder}")
  target_link_libraries(coppice_library PRIVATE ${layer})
  target_sources(coppice_library PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_link_libraries(coppice_library PRIVATE coppice_gpu PUBLIC fmt::fmt cereal::cereal
                                                                 $<$<BOOL:${COPPICE_MPI}>:MPI::MPI_CXX>)
target_link_options(coppice_library PRIVATE LINKER:--no-undefined)
target_compile_features(coppice_library PUBLIC cxx_std_20)
target_compile_options(coppice_library INTERFACE -ffp-contract=off) # for the arithmetic in its headers
target_include_directories(coppice_library INTERFACE $<INSTALL_INTERFACE:include/coppice>)
set_target_properties(coppice_library PROPERTIES OUTPUT_NAME coppice EXPORT_NAME coppice LINKER_LANGUAGE CXX
                                                 INSTALL_RPATH "$ORIGIN/coppice" INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS coppice_library EXPORT coppice DESTINATION lib)
install(EXPORT coppice NAMESPACE coppice:: FILE coppice-targets.cmake DESTINATION lib/cmake/coppice)
configure_file(packaging/coppice-config.cmake.in coppice-config.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/coppice-config.cmake" DESTINATION lib/cmake/coppice)
if(COPPICE_WHEEL_LIBRARIES)
  install(FILES ${COPPICE_WHEEL_LIBRARIES} DESTINATION lib/coppice)
  file(GLOB notices "${COPPICE_PACKAGES}/pyarrow-*.dist-info/licenses/*")
  install(FILES ${notices} DESTINATION share/doc/coppice/arrow)
endif()
