coppice_test(data LINK coppice_data coppice_hdf5 coppice_hdf5_table hwy::hwy RANKS 1 2 3 5)
