coppice_test(data LINK coppice_data coppice_hdf5 hwy::hwy RANKS 1 2 3 5)
