name: periscore

x-serving: &serving
  build: { context: ., target: serving }

x-healthy: &healthy
  interval: 3s
  timeout: 3s
  retries: 20

services:
  secrets:
    <<: *serving
    command: [python, /app/deploy/compose/make_secrets.py, /secrets, "postgres:5432", "redis:6379"]
    volumes: [secrets:/secrets]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: periscore
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes: [postgres:/var/lib/postgresql/data, "secrets:/secrets:ro"]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *healthy
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=periscore]

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    command:
      - sh
      - -c
      - >-
        exec redis-server /secrets/redis.conf --port 6379 --dir /data
        --maxmemory 1gb --maxmemory-policy volatile-ttl
    volumes: [redis:/data, "secrets:/secrets:ro"]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      <<: *healthy
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG

  seed:
    build: { context: ., target: training }
    command: [sh, /app/deploy/compose/seed.sh, /model, "${PERISCORE_BUNDLE:+.}"]
    environment:
      PERISCORE_SECRETS_DIR: /secrets
    volumes:
      - secrets:/secrets
      # By default this whole folder, as the daemon would make an absent ./model, owned by root.
      - type: bind
        source: ${PERISCORE_BUNDLE:-.}
        target: /model
        read_only: true
        bind: { create_host_path: false }
    depends_on:
      postgres: { condition: service_healthy }

  service:
    <<: *serving
    restart: unless-stopped
    command: [periscore, serve, --host, 0.0.0.0, --port, "8000", --workers, "${PERISCORE_WORKERS:-2}"]
    environment:
      PERISCORE_SECRETS_DIR: /secrets
      # These come from the shell or from .env, where they are set.
      FORWARDED_ALLOW_IPS:
      PERISCORE_LOG_LEVEL:
      PERISCORE_CACHE_HOURS:
      PERISCORE_CACHE_TIMEOUT_SECONDS:
      PERISCORE_MEMORY_CACHE_MIB:
      PERISCORE_DATABASE_TIMEOUT_SECONDS:
      PERISCORE_MAX_REQUESTS:
      PERISCORE_READ_TIMEOUT_SECONDS:
      PERISCORE_DRAIN_SECONDS:
      PERISCORE_QUIET_DAYS:
      PERISCORE_LABEL_WINDOW_DAYS:
      PERISCORE_LABEL_DELAY_DAYS:
      PERISCORE_AUDIT_SAMPLE:
      PERISCORE_RETENTION_DAYS:
      PERISCORE_CLOSED_RETENTION_DAYS:
      PERISCORE_LEDGER_RETENTION_DAYS:
      PERISCORE_PAYER_KEY:
      PERISCORE_SESSION_HOURS:
      PERISCORE_WEBHOOK_URL:
      PERISCORE_WEBHOOK_SECRET:
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data, "secrets:/secrets:ro"]
    stop_grace_period: 30s
    depends_on:
      seed: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *healthy
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", prometheus:/prometheus, "secrets:/secrets:ro"]
    depends_on:
      service: { condition: service_healthy }

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana_password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/periscore.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/periscore.yml:ro
      - ./deploy/grafana/periscore.json:/etc/grafana/dashboards/periscore.json:ro
      - grafana:/var/lib/grafana
      - secrets:/secrets:ro
    depends_on: [prometheus]

volumes:
  secrets:
  data:
  postgres:
  redis:
  prometheus:
  grafana:
