models:
  policy: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}", cache: step}   # by default, `assay mock`
rewards:
  faithful: {type: faithfulness, penalty: graded}
