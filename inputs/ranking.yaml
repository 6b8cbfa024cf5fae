# The order of each query's results. The recipe "Ranking" in docs/recipes.md makes the table.
data:
  train: results.parquet
  label: grade
  group: query # its rows may be anywhere in the file
  test_size: 0.2

model:
  params:
    objective: rank:ndcg

search:
  strategy: auto
  time_budget: 60s
  scoring: [ndcg@5, ndcg@10]

output: runs/ranking
