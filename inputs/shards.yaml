# Many Parquet parts and a validation set. The parts may be on a shared disk, split over the nodes' local disks,
# or copied whole to each: every file is read once, by a rank that has it, and `coppice plan` shows by which.
# To make the data (115000000 rows give a thousand parts of 46 MB):
#   coppice generate dense --rows 1000000 --output data/shards/train
#   coppice generate dense --rows 200000 --seed 1 --output data/shards/validation
data:
  train: data/shards/train # on local disks, something like ${TMPDIR}/train
  validation: data/shards/validation
  label: y
  # expect_files: 1000 # stops the job if a node that holds some parts runs no rank

model:
  type: boosting
  params:
    n_estimators: 300
    learning_rate: 0.1
    max_depth: 8
    eval_metric: logloss
    early_stopping_rounds: 10

output: runs/shards
