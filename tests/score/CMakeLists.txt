coppice_test(score LINK coppice_score hwy::hwy RANKS 1 2 3 5)
