# Short answers: 1 for an exact match after normalising, otherwise 0.
rewards:
  correct: {type: short_answer}
