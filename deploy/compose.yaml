# The cluster shape on one machine, on 127.0.0.1:8000, for a TLS proxy on the host to stand in front of.
name: a2a-platform

x-platform: &platform
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    DATABASE_URL: postgres://a2a:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/a2a
    REDIS_URL: redis://redis/0
    A2A_SECRET_KEY: ${A2A_SECRET_KEY:?make one with openssl rand -hex 32}
    A2A_PUBLIC_URL: ${A2A_PUBLIC_URL:?the address that callers use}
    # What connects to a published port appears to come from the network's gateway.
    A2A_TRUSTED_PROXIES: ${A2A_TRUSTED_PROXIES:-172.30.42.1}
  env_file:
    - {path: .env, required: false}
  volumes: [data:/var/lib/a2a-platform]
  stop_grace_period: 90s
  restart: unless-stopped

x-after-migration: &after-migration
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_started}

services:
  migrate:
    <<: *platform
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *platform
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    depends_on: *after-migration
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s

  worker:
    <<: *platform
    command: [worker]
    depends_on: *after-migration

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    environment: {POSTGRES_USER: a2a, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, a2a]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    # It holds only hints, so it saves nothing.
    command: [redis-server, --save, ""]
    restart: unless-stopped

networks:
  default:
    ipam:
      config: [{subnet: 172.30.42.0/24, gateway: 172.30.42.1}]

volumes:
  data:
  postgres:
