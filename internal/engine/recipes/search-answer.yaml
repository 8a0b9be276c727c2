# A search agent's answer, by exact match as in Search-R1, with F1 beside it.
#
# The rows come from `assay agent run`, or from any agent that ends with <answer>.
rewards:
  exact: {type: short_answer}
  f1: {type: short_answer, metric: f1, weight: 0}
advantage: {estimator: grpo}
