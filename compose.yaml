# PostgreSQL and two replicas of the service, at 127.0.0.1:8470 and 127.0.0.1:8471.
#
#   export ASSAY_TOKEN=$(openssl rand -hex 32) POSTGRES_PASSWORD=$(openssl rand -hex 32)
#   ASSAY_RECIPE=./recipe.yaml docker compose up --build --wait
#
# The volume keeps the first POSTGRES_PASSWORD that it is given.

x-replica: &replica
  build: .
  command: [serve, --recipe, /recipe.yaml, --listen, "0.0.0.0:8470", --store, "postgres://assay@db/assay"]
  environment:
    ASSAY_TOKEN: ${ASSAY_TOKEN:?set it to the token that clients will send}
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    # Passed on if set. Add any others that the recipe reads.
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    OPENAI_MODEL:
  volumes:
    - type: bind
      source: ${ASSAY_RECIPE:?set it to the path of a recipe file}
      target: /recipe.yaml
      read_only: true
  depends_on:
    db:
      condition: service_healthy
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8470/readyz', timeout=4)"]
    interval: 5s
    timeout: 5s
    start_period: 30s
  init: true # reaps what sandboxed programs leave behind
  restart: unless-stopped
  stop_grace_period: 130s # longer than serve's --drain

services:
  db:
    image: postgres:17
    environment:
      POSTGRES_USER: assay
      POSTGRES_DB: assay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    volumes:
      - db:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image is still making the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, assay]
      interval: 2s
      start_period: 60s
    shm_size: 256m
    restart: unless-stopped

  assay-1:
    <<: *replica
    ports: ["127.0.0.1:8470:8470"]

  assay-2:
    <<: *replica
    ports: ["127.0.0.1:8471:8470"]

volumes:
  db:
