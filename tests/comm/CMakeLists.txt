coppice_test(comm LINK coppice_comm RANKS 1 2 3 5)
