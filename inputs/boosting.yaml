# A full boosting grid for a rare positive class: 180 candidates on 4 folds. That is 720 fits for GridSearchCV
# and 120 here, because the first trees of a long fit are the short fit.
# For your own table, add: --set data.train=table.h5 --set data.label=active
data:
  train: inputs/breast_cancer.h5
  label: y
  test_size: 0.2

model:
  type: boosting
  params:
    scale_pos_weight: balanced # negatives over positives, in the rows being fitted

search:
  grid:
    n_estimators: [400, 600, 800, 1000, 1200, 1500]
    learning_rate: [0.05, 0.07, 0.1, 0.13, 0.15]
    max_depth: [3, 5, 7, 9, 10, 11]
  cv: 4
  scoring: average_precision
  return_train_score: true # shows which candidates overfit

seed: 42
output: runs/boosting
