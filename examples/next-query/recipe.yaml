models:
  model: {url: "${MODEL_URL:-http://127.0.0.1:8471/v1}"}   # by default, `assay mock`
rewards:
  foresight: {type: next_query}
advantage: {estimator: grpo}
