models:
  policy: {url: "${POLICY_URL:-http://127.0.0.1:8471/v1}"}   # by default, `assay mock`
  judge: {url: "${JUDGE_URL:-http://127.0.0.1:8471/v1}"}   # by default, `assay mock`
rewards:
  proposer: {type: search_proposer, model: judge, when: 'role == "proposer"'}
  solver: {type: search_solver, model: judge, when: 'role == "solver"'}
advantage: {estimator: grpo}
