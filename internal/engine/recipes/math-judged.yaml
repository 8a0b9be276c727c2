# Maths by rule, with a judge for the answers that the rule cannot settle.
rewards:
  correct: {type: math, fallback: {type: reference}}
