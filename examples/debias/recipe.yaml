models:
  rm: {url: "${REWARD_MODEL_URL}"}
rewards:
  preference: {type: reward_model, model: rm}
