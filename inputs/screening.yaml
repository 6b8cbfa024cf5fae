# A screen against three proteins: one classifier for each, on the same fingerprints. That is 2,160 fits for
# GridSearchCV and 360 here, and the table is read and binned once. To make the data:
#   coppice generate fingerprints --rows 200000 --output data/fingerprints.h5
# Each protein gets a subfolder, and searches.csv lists them.
data:
  train: data/fingerprints.h5
  label: [BRD4, HSA, sEH]
  unpack_bits: true # X holds numpy.packbits rows
  test_size: 0.2 # summary.json has the accuracy, and each class's precision, recall and F1, on these rows

model:
  type: boosting
  params:
    scale_pos_weight: balanced # negatives over positives, for each protein and fold

search:
  grid:
    n_estimators: [400, 600, 800, 1000, 1200, 1500]
    learning_rate: [0.05, 0.07, 0.1, 0.13, 0.15]
    max_depth: [3, 5, 7, 9, 10, 11]
  cv: 4
  scoring: average_precision
  return_train_score: true

run:
  ranks_per_fit: auto # as many teams as can each hold the table

seed: 42
output: runs/screening
