# Skill-RM: a judge with our general skill compares the rollouts of each group.
#
# It sees the prompt and the responses alone. Add show: [reference] to let it
# open the reference, and run the verifiers that need one.
rewards:
  quality: {type: skill, skill: general-judge, mode: pairwise}
