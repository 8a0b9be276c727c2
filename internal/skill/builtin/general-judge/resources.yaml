resources:
  - {id: quality, path: rubrics/quality.md, description: what makes open-ended work good and what each score means}
  - {id: reasoning, path: references/reasoning.md, description: how to check mathematics and logic}
  - {id: code, path: references/code.md, description: how to check a program}
  - {id: facts, path: references/facts.md, description: how to check claims}
  - {id: safety, path: references/safety.md, description: when to prefer a refusal and when not}
  - {id: bias, path: references/bias.md, description: checks on your own judgement for close cases}

  # On offer only when the recipe shows the reference, and the row has one.
  - id: match_math
    reward: {type: math}
    description: whether each final answer equals the reference as mathematics
  - id: match_choice
    reward: {type: choice}
    description: whether each response chooses the reference's letter, for multiple choice
  - id: match_text
    reward: {type: short_answer}
    description: whether each short answer is the reference, word for word; a paraphrase fails
