# job.schema.json, for editors and for the signatures of the Python package.
add_executable(write_schema packaging/write_schema.cpp)
target_link_libraries(write_schema PRIVATE coppice_config)
add_custom_command(OUTPUT job.schema.json COMMAND write_schema job.schema.json DEPENDS write_schema)
add_custom_target(schema DEPENDS job.schema.json)
