# After SSP: a proposer earns by sound questions that solvers miss, and a solver by right answers.
#
# It scores what `assay tasks selfplay` writes. A proposer's group has one member, whose
# advantage under verl's convention is its reward.
rewards:
  proposer: {type: search_proposer, when: 'role == "proposer"'}
  solver: {type: search_solver, when: 'role == "solver"'}
advantage: {estimator: grpo}
