# Put LOWFOLD_API_KEY, LOWFOLD_REDIS_PASSWORD and any other settings in .env. See docs/operations.md.
name: lowfold

x-lowfold: &lowfold
  build: .
  env_file:
    - path: .env
      required: false
  volumes:
    - data:/data
  depends_on:
    - redis
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  LOWFOLD_REDIS_URL: redis://redis:6379/0
  LOWFOLD_REDIS_PASSWORD: &redis-password ${LOWFOLD_REDIS_PASSWORD:?Set it in .env, to the output of openssl rand -hex 24}
  # A job that would not fit in a worker is refused when it is sent. Raise this with LOWFOLD_WORKER_MEMORY.
  LOWFOLD_MAX_FIT_BYTES: ${LOWFOLD_MAX_FIT_BYTES:-7000000000}

x-check: &check
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 3m

services:
  api:
    <<: *lowfold
    command: [serve]
    environment:
      <<: *environment
      LOWFOLD_API_KEY: ${LOWFOLD_API_KEY:?Set it in .env, to the output of openssl rand -hex 24}
      LOWFOLD_PREDICT_KEY: ${LOWFOLD_PREDICT_KEY:-}
      LOWFOLD_HOST: 0.0.0.0
      LOWFOLD_PORT: 8000
    ports:
      - ${LOWFOLD_PUBLISH_HOST:-127.0.0.1}:${LOWFOLD_PUBLISH_PORT:-8000}:8000
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, os; api = http.client.HTTPConnection('127.0.0.1', int(os.environ['LOWFOLD_PORT']));
          api.request('GET', '/health/ready'); raise SystemExit(api.getresponse().status != 200)

  worker:
    <<: *lowfold
    command: [worker]
    environment:
      <<: *environment
      LOWFOLD_API_KEY: ""
      LOWFOLD_PREDICT_KEY: ""
      LOWFOLD_WORKER_HEALTH_FILE: /tmp/healthy
    mem_limit: &worker-memory ${LOWFOLD_WORKER_MEMORY:-8g}
    memswap_limit: *worker-memory
    healthcheck:
      <<: *check
      test: [CMD-SHELL, 'find "$$LOWFOLD_WORKER_HEALTH_FILE" -mmin -0.5 | grep -q .']

  redis:
    image: docker.io/library/redis:7-alpine
    command: [redis-server, --appendonly, "yes", --requirepass, *redis-password]
    environment:
      REDISCLI_AUTH: *redis-password
    volumes:
      - redis:/data
    restart: unless-stopped
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

volumes:
  data:
  redis:
