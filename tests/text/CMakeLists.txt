if(TARGET coppice_arrow)
  coppice_test(text LINK coppice_fuzz_support RANKS 1 3)
endif()
