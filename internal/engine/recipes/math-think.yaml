# Maths in <think> and <answer> blocks, with that format as a gate.
rewards:
  format: {type: format, tags: [think, answer], gate: true}
  correct: {type: math}
advantage: {estimator: grpo}
