# After QuarkMedSearch: 0 unless the answer is right, and a little less for more tool calls.
#
# Add model: NAME for a judge of answers that equal no accepted one.
rewards:
  answer: {type: search_efficiency}
advantage: {estimator: grpo}
