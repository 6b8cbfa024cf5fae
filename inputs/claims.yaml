# Claim frequency: a count in proportion to the time insured, which never falls as the bonus level rises.
# The recipe "Claim frequency" in docs/recipes.md makes the table.
data:
  train: policies.parquet
  label: claims
  exposure: years
  test_size: 0.2

model:
  params:
    objective: count:poisson # reg:gamma for the size of a claim, reg:tweedie for a policy's total
    monotone_constraints: {bonus_level: 1}

search:
  strategy: auto
  time_budget: 60s

output: runs/claims
