# A judge of five grades. With no models here, the OPENAI_* variables name one.
rewards:
  relevant:
    type: grade
    guideline: |
      0 unrelated, 1 the same topic only, 2 part of an answer, 3 an answer, 4 a full answer.
