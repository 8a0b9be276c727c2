# Proxy-GRM: trains a generative judge to write rubrics that lead a proxy to the right verdict.
#
# A row has question, response_1, response_2 and a reference of 1 or 2, and its
# rollouts are the judge's. With no models block, OPENAI_BASE_URL and its fellows name the proxy.
rewards:
  judgement: {type: rubric_transfer}
advantage: {estimator: grpo}
