rewards: {correct: {type: math}, brief: {type: length, max: 100}}
advantage: {estimator: grpo}
weighting: {reference: reference.json, adaptive: true}
