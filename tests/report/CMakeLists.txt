coppice_test(report LINK coppice_report RANKS 1 3)
