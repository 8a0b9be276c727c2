# MARCH: each claim of an answer is checked, blind, against the row's documents.
#
# It gives 0, or -1 for a fault or for saying nothing. One safe fact earns as
# much as a full answer, so train with a reward for helpfulness beside it.
rewards:
  faithful: {type: faithfulness}
