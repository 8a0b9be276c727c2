# Maths with a bonus for brevity, under GD²PO.
#
# A short wrong answer and a long right one are in conflict. GD²PO masks them
# instead of letting the two rewards cancel.
rewards:
  correct: {type: math}
  concise: {type: length, max: 4096, weight: 0.5}
advantage: {estimator: gd2po_snr}
