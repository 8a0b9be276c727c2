# Skill-RM's reward for RL: the share of a request's constraints that are met, under caps.
#
# A row may bring a checklist, and Python functions that check it.
rewards:
  follows: {type: skill, skill: instruction-judge, show: [checklist, functions], max_turns: 7}
