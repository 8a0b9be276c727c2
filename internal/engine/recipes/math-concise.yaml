# Maths with a bonus for brevity, under GD²PO.
#
# Only right answers earn the bonus, or giving up at once would beat an honest
# wrong attempt. A right answer that is long for its group is in conflict, and
# GD²PO masks it if the two rewards nearly cancel.
rewards:
  correct: {type: math}
  concise: {type: length, max: 4096, weight: 0.5, needs: [correct]}
advantage: {estimator: gd2po_snr}
