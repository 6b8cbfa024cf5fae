coppice_test(kernels LINK coppice_cpu hwy::hwy RANKS 1)
