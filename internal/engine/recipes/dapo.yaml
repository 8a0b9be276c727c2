# DAPO: maths with the overlong penalty and dynamic sampling.
#
# The published run scores right and wrong as 1 and -1. A weight of 2 keeps
# that gap, and so the size of the penalty beside it.
rewards:
  correct: {type: math, weight: 2}
advantage: {estimator: dapo, max_length: 20480, buffer: 4096, penalty_factor: 1, filter_on: raw}
