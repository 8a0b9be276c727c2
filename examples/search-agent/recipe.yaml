models:
  agent: {url: "${MODEL_URL:-http://127.0.0.1:8471/v1}"}   # by default, `assay mock`
rewards:
  rubric: {type: step_rubric}   # for the generator; answers are scored by -r search-answer
advantage: {estimator: grpo}
