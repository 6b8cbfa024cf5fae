coppice_test(checkpoint LINK coppice_checkpoint RANKS 1)
