# ToolRL: format plus correctness of tool calls, from -3 to 4, under GRPO.
rewards:
  calls: {type: tool_call}
advantage: {estimator: grpo}
