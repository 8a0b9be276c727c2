# Writing-Zero: a judge's critique against a drawn reference, under BRPO.
#
# A rollout gets 1 for beating the reference in both orders, and otherwise -1.
rewards:
  quality: {type: pairwise, style: critique, schedule: bootstrap, rubric: creative_writing}
advantage: {estimator: brpo}
