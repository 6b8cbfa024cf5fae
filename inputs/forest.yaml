# Tunes a random forest, refits the winner, and writes class probabilities and the log loss for held-out rows.
# Every tree draws from the rows of all ranks, so sorted data is fine. On two GPUs, with your own table:
#
#   mpirun --bind-to none -n 2 build/coppice run inputs/forest.yaml --device cuda \
#     --set data.train=table.h5 --set data.label=target
data:
  train: inputs/breast_cancer.h5 # a file, a folder, a glob or a list of them
  label: y
  test_size: 0.2

model:
  type: forest # its params have scikit-learn's names and meanings

search:
  grid: # each fold grows one forest, of depth 20 and 200 trees; the other three are cut from it
    max_depth: [15, 20]
    n_estimators: [100, 200]
  cv: 3
  scoring: neg_log_loss

seed: 42
output: runs/forest
