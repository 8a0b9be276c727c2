# AFRL: trains a judge to give its label first, and then its checkpoints.
#
# The rollouts are the judge's traces, and the reference is the true label, or
# {label, checkpoints}. Each score's spans say which parts of the trace were right.
rewards:
  trace: {type: judge_answer_first}
advantage: {estimator: grpo}
