# Maths: 1 for the right final answer, otherwise 0.
rewards:
  correct: {type: math}
