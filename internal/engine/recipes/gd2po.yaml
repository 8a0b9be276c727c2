# GD²PO's tool-calling set-up: correctness, format and length of thinking.
rewards:
  correctness: {type: tool_call, part: correctness}
  format: {type: tool_call, part: format}
  length: {type: length, shape: thinking, max: 512}
advantage: {estimator: gd2po_snr, tau: 0.8}
