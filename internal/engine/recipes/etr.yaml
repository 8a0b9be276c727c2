# ETR: maths, with a clip width for each rollout.
#
# The width grows with the rollout's advantage, and is widest in groups of which
# half passed. It acts only if the trainer takes several steps on each batch.
rewards:
  correct: {type: math}
advantage: {estimator: grpo, pass_reward: correct, clip: signed}
