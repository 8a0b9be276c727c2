# With no models block, OPENAI_BASE_URL and its fellows name the judge.
rewards:
  support:
    type: skill
    skill: support-judge
    run_code: false
    verifiers:
      signed: {type: regex, pattern: 'The Shop Team\s*$'}
    caps: {signed: 0.7}
