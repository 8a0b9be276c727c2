# Programs: 1 if every test in the reference passes, in a sandbox, otherwise 0.
rewards:
  correct: {type: code}
