models:
  judge: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}"}   # by default, `assay mock`
rewards:
  quality: {type: pairwise, rubric: creative_writing}   # against the rest of the group
  brief: {type: rubric}                                 # against the row's own criteria
advantage: {estimator: gdpo}
