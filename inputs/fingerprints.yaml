# Molecules as 2,048 bits, 1-4 % of them set, and one molecule in 200 is active. Only the set bits stay in memory.
# To make the data (a full screen has 100000000 rows):
#   coppice generate fingerprints --rows 200000 --output data/fingerprints.h5
# Made with --format csr or as a .libsvm file, and read without unpack_bits, it gives the same model.
data:
  train: data/fingerprints.h5
  label: y
  unpack_bits: true # X holds numpy.packbits rows
  test_size: 0.2

model:
  type: boosting
  params:
    learning_rate: 0.1
    scale_pos_weight: balanced

search:
  grid:
    n_estimators: [50, 100, 200]
    max_depth: [4, 8]
  cv: 3
  scoring: average_precision

output: runs/fingerprints
