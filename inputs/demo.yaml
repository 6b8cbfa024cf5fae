# A small grid search over boosted trees: is a tumour malignant?
# Paths start at the working directory. docs/job.md lists every key.
data:
  train: inputs/breast_cancer.h5 # the features are its 2-D dataset
  label: y
  test_size: 0.2 # held out, stratified, and scored once at the end

model:
  type: boosting
  params: {subsample: 0.8, colsample_bytree: 0.8} # XGBoost's names and meanings

search:
  grid: # 18 candidates. Those that differ only in n_estimators are one fit, scored on the way
    n_estimators: [50, 100, 200]
    learning_rate: [0.05, 0.2]
    max_depth: [2, 3, 5]
  cv: 5
  scoring: [neg_log_loss, roc_auc] # the first picks the winner

seed: 42
output: runs/demo
