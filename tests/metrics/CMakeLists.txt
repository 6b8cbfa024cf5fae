coppice_test(metrics LINK coppice_metrics hwy::hwy RANKS 1 2 3 5)
