models:
  judge: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}"}   # by default, `assay mock`
rewards:
  relevant: {type: relevance}
