# Writing-Zero: trains a pairwise judge to score the better response higher.
#
# The rollouts are the judge's critiques, and the reference is 1 or 2: the place
# of the better response. Give every pair in both orders, each under its own id.
rewards:
  verdict: {type: judge_critique}
advantage: {estimator: grpo}
