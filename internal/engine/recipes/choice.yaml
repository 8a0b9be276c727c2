# Multiple choice: 1 for the right letter, otherwise 0.
rewards:
  correct: {type: choice}
