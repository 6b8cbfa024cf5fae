coppice_test(folds LINK coppice_search RANKS 1 2 3 5)
