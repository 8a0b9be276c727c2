# For `assay replay` of completions_00010.parquet, which is invented, in the form of TRL's dumps.
rewards:
  accuracy_reward: {type: given}
  concise: {type: given, field: length_reward, weight: 0.3}
advantage: {estimator: gd2po_snr, convention: trl}
