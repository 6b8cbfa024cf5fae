coppice_test(output LINK coppice_output_console coppice_io_model_file RANKS 1 3)
