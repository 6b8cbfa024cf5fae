coppice_test(config LINK coppice_search RANKS 1)
target_compile_definitions(test_config PRIVATE COPPICE_JOB_PAGE="${PROJECT_SOURCE_DIR}/docs/job.md")
