# OnePred: a judge grades three guesses at a user's next message against the true one.
#
# It scores what `assay agent predict` writes. A rollout has one advantage, which
# all its turns share. With no models block, OPENAI_BASE_URL and its fellows name the judge.
rewards:
  foresight: {type: next_query}
advantage: {estimator: grpo}
