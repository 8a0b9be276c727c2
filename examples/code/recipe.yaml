rewards:
  correct: {type: code, timeout: 1s}
