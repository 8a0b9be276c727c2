rewards:
  correct: {type: math, strict: true}
  concise: {type: length, max: 12, weight: 0.5}
advantage: {estimator: gdpo, convention: trl}
