# For `assay replay`: recipe.yaml, with less weight on length.
rewards:
  thinks: {type: format, free_text: true, gate: true}   # a closed think block, then a reply
  correct: {type: math}
  concise: {type: length, max: 128, weight: 0.1}
  varied: {type: repetition, weight: 0.25}
advantage: {estimator: gd2po_snr}
