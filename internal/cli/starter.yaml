# A recipe says how rollouts are scored. `assay recipes --keys` lists every
# reward type and key.

rewards:
  # Each name is one column of scores. Higher is better.
  correct:
    type: math                        # or choice, short_answer, tool_call, …
    # when: data_source == "gsm8k"    # score only some rows with it
    # reference_field: solution       # take the reference from another column

  concise:
    type: length                      # 1 at no tokens, falling to 0 at max
    max: 4096
    needs: [correct]                  # only for right answers, or giving up would pay
    weight: 0.5

  # A gate is a requirement: who fails it ranks below all who pass.
  # format: {type: format, tags: [think, answer], gate: true}

  # A number computed elsewhere, from each response's rewards.rm.
  # rm: {type: given}

advantage:
  # grpo, dr_grpo, rloo, reinforce_pp_baseline and dapo add the rewards up.
  # gdpo standardises each one first.
  estimator: gdpo
  # gd2po_snr and gd2po_hard also mask the rollouts on which rewards disagree.
  # With a length reward those can be the long, right answers: in docs/trl.md
  # the policy learnt to guess. Try one with `assay replay` before you train.
  convention: verl                    # or trl
  whiten: true                        # standardise over the batch

# Set this if the chat template itself opens the <think> block.
# thinking: prefilled

# What a cut-off rollout gets: score, wrong or mask.
truncated: score
