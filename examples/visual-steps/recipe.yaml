models:
  judge: {url: "${JUDGE_URL:-http://127.0.0.1:8472/v1}"}   # by default, this folder's scripted server
rewards:
  steps: {type: visual_steps, reliability: match, gating: positive, aggregate: geometric}
