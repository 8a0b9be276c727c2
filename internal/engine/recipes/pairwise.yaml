# Open-ended tasks: a judge compares the rollouts of each group in a ring.
#
# With no models block, OPENAI_BASE_URL and its fellows name the judge.
rewards:
  quality: {type: pairwise}
