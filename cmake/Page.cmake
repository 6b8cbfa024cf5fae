# Joins the report's HTML, CSS and JavaScript into one string literal, which src/output/page includes.
set(web "${PROJECT_SOURCE_DIR}/src/output/page/web")
set(scripts dom.js table.js charts.js search.js model.js tuning.js page.js) # each may use those before it

set(script "")
foreach(name IN LISTS scripts)
  file(READ "${web}/${name}" part)
  string(APPEND script "${part}")
endforeach()
file(READ "${web}/page.css" style)
file(READ "${web}/page.html" page)
string(REPLACE "@STYLE@" "${style}" page "${page}")
string(REPLACE "@SCRIPT@" "${script}" page "${page}")

set(folder "${PROJECT_BINARY_DIR}/generated")
file(WRITE "${folder}/page.new" "R\"page(${page})page\"\n")
file(COPY_FILE "${folder}/page.new" "${folder}/page_template.inc" ONLY_IF_DIFFERENT)
target_include_directories(coppice_output_page PRIVATE "${folder}")

file(GLOB parts "${web}/*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
