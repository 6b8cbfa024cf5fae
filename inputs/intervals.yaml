# A price with an 80 % interval round it: three quantiles in one model.
# The recipe "Price intervals" in docs/recipes.md makes the table.
data:
  train: houses.parquet
  label: price
  test_size: 0.2

model:
  params:
    objective: reg:quantileerror
    quantile_alpha: [0.1, 0.5, 0.9]

search:
  strategy: auto
  time_budget: 60s

output: runs/intervals
