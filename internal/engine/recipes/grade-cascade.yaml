# A small model grades, and hands over to a large one when it is unsure.
#
# Both are at OPENAI_BASE_URL: SMALL_MODEL names one, and OPENAI_MODEL the other.
# For two servers, copy this recipe and give each model a url.
models:
  small: {model: "${SMALL_MODEL:-small}"}
  large: {}
rewards:
  quality:
    type: grade
    model: small
    min_confidence: 0.6
    fallback: {type: grade, model: large}
