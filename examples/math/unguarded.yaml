# For `assay audit`: the length reward lacks `needs: [correct]`, so giving up pays.
rewards:
  correct: {type: math}
  concise: {type: length, max: 512, weight: 0.5}
