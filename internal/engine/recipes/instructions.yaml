# Instruction following: 1 when every constraint is met, otherwise 0.
#
# `score: share` gives the share that are met, as IF-RLVR's training does.
# Half a reply meets most prohibitions, so a cut-off one is wrong.
rewards:
  followed: {type: instructions}
truncated: wrong
