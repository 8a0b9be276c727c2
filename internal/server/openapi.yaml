openapi: 3.1.0
info:
  title: assay
  version: "1"
  description: Rewards, advantages and their evidence for groups of rollouts. docs/service.md is the manual.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security: [{}, {bearer: []}, {basic: []}]
paths:
  /v1/score:
    post:
      operationId: score
      summary: Score groups and compute their advantages. Whitening spans the request.
      parameters: [{$ref: "#/components/parameters/retry"}]
      requestBody: {$ref: "#/components/requestBodies/Groups"}
      responses:
        "200": {$ref: "#/components/responses/Results"}
        default: {$ref: "#/components/responses/Error"}
  /v1/advantages:
    post:
      operationId: advantages
      summary: Compute advantages from each response's rewards and tokens, scoring nothing.
      parameters: [{$ref: "#/components/parameters/retry"}]
      requestBody: {$ref: "#/components/requestBodies/Groups"}
      responses:
        "200": {$ref: "#/components/responses/Results"}
        default: {$ref: "#/components/responses/Error"}
  /v1/reward:
    post:
      operationId: reward
      summary: One number for one rollout.
      parameters:
        - $ref: "#/components/parameters/retry"
        - $ref: "#/components/parameters/on_missing"
        - $ref: "#/components/parameters/on_failed_gate"
        - $ref: "#/components/parameters/run"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [group]
              additionalProperties: false
              properties:
                group:
                  $ref: "#/components/schemas/Group"
                  properties: {responses: {maxItems: 1}}
                run: {$ref: "#/components/schemas/Run"}
                step: {$ref: "#/components/schemas/Step"}
                deadline: {$ref: "#/components/schemas/Deadline"}
                record: {$ref: "#/components/schemas/Record"}
      responses:
        "200":
          description: The reward and the scores behind it.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reward"}}}
        default: {$ref: "#/components/responses/Error"}
  /openrlhf:
    post:
      operationId: openrlhf
      summary: OpenRLHF's remote reward.
      parameters:
        - $ref: "#/components/parameters/on_missing"
        - $ref: "#/components/parameters/on_failed_gate"
        - $ref: "#/components/parameters/run"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [query, prompts]
              properties:
                query: {type: array, items: {type: string}, description: Each prompt with its response.}
                prompts: {type: array, items: {type: string}}
                labels: {type: [array, "null"], description: The references.}
      responses:
        "200":
          description: Numbers for one query, and lists for any other count.
          content:
            application/json:
              schema:
                type: object
                required: [rewards, scores, extra_logs]
                properties:
                  rewards: {$ref: "#/components/schemas/Numbers"}
                  scores: {$ref: "#/components/schemas/Numbers"}
                  extra_logs: {type: object, additionalProperties: {$ref: "#/components/schemas/Numbers"}}
        default: {$ref: "#/components/responses/Error"}
  /slime:
    post:
      operationId: slime
      summary: slime's remote reward.
      parameters:
        - $ref: "#/components/parameters/on_missing"
        - $ref: "#/components/parameters/on_failed_gate"
        - $ref: "#/components/parameters/run"
        - {name: reply, in: query, schema: {enum: [number, object], default: number}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [response]
              properties:
                prompt: {$ref: "#/components/schemas/Conversation"}
                response: {type: string}
                label: {description: The reference.}
      responses:
        "200":
          description: The reward.
          content: {application/json: {schema: {oneOf: [{type: number}, {$ref: "#/components/schemas/Reward"}]}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/recipe:
    get:
      operationId: recipe
      summary: The recipe's rewards and estimator.
      responses:
        "200":
          description: The rewards are in the recipe's order.
          content:
            application/json:
              schema:
                type: object
                required: [rewards, estimator]
                properties:
                  estimator: {type: string}
                  pass_reward: {type: string}
                  clip: {enum: [signed, magnitude]}
                  span_reward: {type: string}
                  balance_positions: {type: boolean}
                  rewards:
                    type: array
                    items:
                      type: object
                      required: [name, type, weight, gate, groupwise]
                      properties:
                        name: {type: string}
                        type: {type: string}
                        weight: {type: number}
                        gate: {type: boolean}
                        field: {type: string, description: The name under which a given reward is read.}
                        category: {type: string}
                        groupwise: {type: boolean, description: It compares the rollouts of a group.}
                        labels: {type: array, items: {type: string}, description: One of them must be a response's first token.}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: health
      summary: Whether the process is alive.
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: ready
      summary: Whether the store answers and has room, no budget is spent and the server is not stopping.
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics.
      responses:
        "200": {description: The text format., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.json:
    get:
      operationId: openapi
      summary: This document.
      security: []
      responses:
        "200": {description: OpenAPI 3.1., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The server's ASSAY_TOKEN.}
    basic: {type: http, scheme: basic, description: The same as the password. The user is not read.}
  parameters:
    retry:
      name: Idempotency-Key
      in: header
      description: Any text that is the same for the retries of one request.
      schema: {type: string}
    on_missing:
      name: on_missing
      in: query
      description: The whole reward of a rollout with a missing score.
      schema: {oneOf: [{type: number}, {const: error}], default: error}
    on_failed_gate:
      name: on_failed_gate
      in: query
      description: The reward of a rollout that fails a gate.
      schema: {type: number, default: 0}
    run: {name: run, in: query, schema: {type: string, maxLength: 200}}
  requestBodies:
    Groups:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [groups]
            additionalProperties: false
            properties:
              groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
              run: {$ref: "#/components/schemas/Run"}
              step: {$ref: "#/components/schemas/Step"}
              deadline: {$ref: "#/components/schemas/Deadline"}
              record: {$ref: "#/components/schemas/Record"}
  responses:
    Results:
      description: One result for each group, in order.
      content:
        application/json:
          schema:
            type: object
            required: [groups]
            properties:
              groups:
                type: array
                items: {oneOf: [{$ref: "#/components/schemas/Result"}, {$ref: "#/components/schemas/Rejected"}]}
    OK:
      description: It is.
      content: {application/json: {schema: {type: object, required: [ok], properties: {ok: {const: true}}}}}
    Error:
      description: What went wrong, and what to try.
      headers:
        Retry-After: {description: "Seconds to wait, with 429 and 503.", schema: {type: integer}}
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Run: {type: [string, "null"], maxLength: 200, description: The name to record the request under. Adaptive weights need one.}
    Step: {type: [integer, "null"], minimum: 0, description: The training step.}
    Deadline: {type: [number, "null"], exclusiveMinimum: 0, description: Seconds after which what is unscored is missing.}
    Record: {type: [boolean, "null"], default: true, description: "If false, the request is not recorded, and moves no adaptive weights."}
    Numbers: {type: [number, array], items: {type: number}}
    Conversation:
      description: Text, or messages in OpenAI's chat format.
      type: [string, array, "null"]
      items: {type: [object, string]}
    Group:
      description: The rollouts for one prompt. Further fields are kept for the recipe to read.
      type: object
      required: [responses]
      properties:
        id: {type: [string, number, "null"]}
        step: {$ref: "#/components/schemas/Step"}
        prompt: {$ref: "#/components/schemas/Conversation"}
        reference: {description: Its shape depends on the reward.}
        images: {description: "The prompt's images as data URIs, in the order of its placeholders."}
        responses:
          type: array
          minItems: 1
          items:
            type: [string, object, array, "null"]
            properties:
              text: {type: [string, "null"]}
              messages: {$ref: "#/components/schemas/Conversation"}
              tokens: {type: [integer, "null"], minimum: 0}
              finish_reason: {type: [string, "null"], description: '"length" marks a cut-off rollout.'}
              rewards: {type: [object, "null"], additionalProperties: {type: [number, boolean, "null"]}}
    Result:
      type: object
      required: [id, rollouts]
      properties:
        id: {type: string}
        step: {type: integer}
        kappa: {type: number, description: GD²PO's weight for the group.}
        pass_rate: {type: number, minimum: 0, maximum: 1, description: The share of the rollouts with a flag that passed.}
        weighting: {$ref: "#/components/schemas/Weighting"}
        rollouts: {type: array, items: {$ref: "#/components/schemas/Outcome"}}
    Weighting:
      description: Present if the recipe has a frozen reference.
      type: object
      required: [id, rewards]
      properties:
        id: {type: string, description: A hash of the reference and the settings.}
        step: {type: integer, description: The step that set adaptive weights.}
        rewards:
          type: object
          additionalProperties:
            type: object
            required: [mean, std, weight]
            properties:
              mean: {type: number}
              std: {type: number}
              weight: {type: number}
              weakness: {type: number}
              risk: {type: number}
              redundancy: {type: number}
    Rejected:
      type: object
      required: [line, error]
      properties:
        line: {type: integer, description: "The group's place, from 1."}
        error: {type: string}
    Outcome:
      type: object
      required: [reward, advantage, kept, scores]
      properties:
        reward: {type: [number, "null"], description: The weighted sum of the scores.}
        advantage: {type: number}
        clip: {type: number, minimum: 0.01, maximum: 0.99, description: The rollout's own clip width.}
        clip_terms:
          type: object
          description: What was added to clip_base.
          required: [signal, difficulty]
          properties: {signal: {type: number}, difficulty: {type: number}}
        span_advantages: {$ref: "#/components/schemas/Spans", description: Advantages that cover the whole text.}
        passed: {type: boolean, description: Present under pass_reward or clip unless nothing decides it.}
        kept: {type: boolean, description: "False if it was masked, filtered or unscorable."}
        failed_gate: {type: string}
        overlong_penalty: {type: number}
        normalised: {type: object, additionalProperties: {type: number}, description: Each value on the scale of the frozen reference.}
        z: {type: object, additionalProperties: {type: number}}
        snr: {type: number, description: Present when its rewards conflict.}
        scores: {type: object, additionalProperties: {$ref: "#/components/schemas/Score"}}
    Score:
      type: object
      required: [value]
      properties:
        value: {type: [number, "null"]}
        error: {type: string, description: "Why the value is missing, as cause: detail."}
        imputed: {type: number}
        skipped: {type: boolean}
        unsettled: {type: boolean}
        evidence: {type: object}
        spans: {$ref: "#/components/schemas/Spans"}
        trajectories:
          type: array
          description: What other roles said, for a trainer that trains them too.
          items:
            type: object
            required: [role, messages, reward]
            properties: {role: {type: string}, messages: {type: array, items: {type: object}}, reward: {type: number}}
    Spans:
      type: array
      description: Values for parts of the text, whose offsets count code points.
      items:
        type: object
        required: [start, end, value]
        properties: {start: {type: integer}, end: {type: integer}, value: {type: number}}
    Reward:
      type: object
      required: [reward, missing, scores]
      properties:
        reward: {type: number}
        missing: {type: boolean, description: The reward is on_missing.}
        scores: {type: object, additionalProperties: {type: [number, "null"]}}
