coppice_test(folds LINK coppice_folds RANKS 1 2 3 5)
