scoring: checklist

caps:
  - {id: wrong_task, max: 0.25, when: "it does another task, or refuses without need"}
  - {id: no_deliverable, max: 0.5, when: the main thing asked for is missing}
  - {id: invalid_structure, max: 0.55, when: "a required structure, such as JSON, is invalid"}
  - {id: extra_prose, max: 0.6, when: it adds words to an answer that had to be exact}
  - {id: major_failures, max: 0.6, when: it breaks several important constraints}
  - {id: wrong_language, max: 0.65, when: it is in the wrong language}

resources:
  - {id: finding, path: references/constraints.md, description: how to find a request's constraints}
  - {id: hard_cases, path: references/hard-cases.md, description: rulings on doubtful cases}
  - {id: measure, path: scripts/measure.py}
  - {id: run_checks, path: scripts/run_checks.py, needs: [functions]}
  - id: constraints
    reward: {type: instructions, score: share}
    description: checks the reference's IFEval constraints by rule, and gives the share that are met
