coppice_test(ensemble LINK coppice_ensemble coppice_cpu hwy::hwy RANKS 1 2 3 4 5)
