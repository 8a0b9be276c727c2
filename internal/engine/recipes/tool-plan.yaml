# After ATP-Bench's MAM: three judges score the image-tool calls in an answer.
#
# No tool runs. Add captions: true for a judge that reads only text.
rewards:
  plan: {type: tool_plan}
