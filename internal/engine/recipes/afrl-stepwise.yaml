# AFRL with Stepwise-GRPO: the label and each checkpoint get their own advantage.
#
# It takes the rows of afrl-judge, and gives the same rewards.
rewards:
  trace: {type: judge_answer_first}
advantage: {estimator: grpo, span_reward: trace}
