coppice_test(resources LINK coppice_fit RANKS 1)
