# One library per folder, with the layering enforced by the include path.

# Gives `target` an include folder that holds nothing but a link to `folder`, so that src/tree is included as
# "tree/..." and kernels/cpu as "kernels/cpu/...", and only by targets that link to it.
function(coppice_expose_headers target folder)
  string(REGEX REPLACE "^src/" "" prefix "${folder}")
  set(root "${PROJECT_BINARY_DIR}/include/${target}")
  cmake_path(GET prefix PARENT_PATH parent)
  file(MAKE_DIRECTORY "${root}/${parent}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${root}/${prefix}" SYMBOLIC)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    target_include_directories(${target} INTERFACE "${root}")
  else()
    target_include_directories(${target} PUBLIC "${root}")
  endif()
endfunction()

# coppice_layer(src/tree PUBLIC ... PRIVATE ...) makes the target coppice_tree from the folder's .cpp files.
function(coppice_layer folder)
  cmake_parse_arguments(ARG "" "VARIANT" "PUBLIC;PRIVATE" ${ARGN})
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.cpp"
                                      "${PROJECT_SOURCE_DIR}/${folder}/${ARG_VARIANT}/*.cpp")
  if(sources)
    add_library(coppice_${name} STATIC ${sources})
    target_link_libraries(coppice_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  else()
    add_library(coppice_${name} INTERFACE)
    target_link_libraries(coppice_${name} INTERFACE ${ARG_PUBLIC})
  endif()
  coppice_expose_headers(coppice_${name} ${folder})
endfunction()

# A layer whose folders with_arrow and without_arrow hold what differs between the two builds.
function(coppice_arrow_layer folder)
  if(TARGET coppice_arrow)
    coppice_layer(${folder} ${ARGN} VARIANT with_arrow PRIVATE coppice_arrow)
  else()
    coppice_layer(${folder} ${ARGN} VARIANT without_arrow)
  endif()
endfunction()
