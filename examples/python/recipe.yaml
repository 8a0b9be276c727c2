rewards:
  correct: {type: python, file: rewards.py, function: compute_score}
  shows_work: {type: python, file: rewards.py, function: shows_work, weight: 0.25}
