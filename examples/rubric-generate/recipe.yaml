models:
  a: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}", model: "${MODEL_A:-a}"}   # by default, `assay mock`
  b: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}", model: "${MODEL_B:-b}"}
  c: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}", model: "${MODEL_C:-c}"}
rewards:
  quality: {type: rubric, model: a, dead_zone: 0.1, stretch: 2}
