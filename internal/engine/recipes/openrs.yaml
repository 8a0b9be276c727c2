# OpenRS: a judge compares each rollout with a drawn anchor, by an adaptive rubric.
#
# Add checkable rules as further rewards, with `gate: true` for the hard ones.
# `ties: drop` adds up as the authors' code does.
rewards:
  quality: {type: pairwise, style: adaptive, schedule: anchor}
advantage: {estimator: dr_grpo}
