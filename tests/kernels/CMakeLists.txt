coppice_test(kernels LINK coppice_cpu RANKS 1)
