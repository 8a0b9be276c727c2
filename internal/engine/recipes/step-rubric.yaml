# After Co-ReAct: a step's rubric must order candidate actions as a panel did.
#
# The rows come from `assay agent branch`. Add mode: ranking for one call a rubric, not five.
rewards:
  rubric: {type: step_rubric}
advantage: {estimator: grpo}
