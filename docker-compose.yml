# NATS, Redis and Belfry on one machine. NATS asks for no password here, so
# ports are published on loopback only. See docs/deployment.md for production.
name: belfry

services:
  nats:
    image: nats:2.15.3-alpine
    command: ["--config", "/etc/nats/belfry.conf"]
    user: "65534:65534"
    configs:
      - source: nats
        target: /etc/nats/belfry.conf
    volumes:
      # A new volume takes its folder's mode from the image, and any user may write to this one.
      - nats:/var/tmp
    ports:
      - 127.0.0.1:4222:4222
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8222/healthz"]
      interval: 2s
      timeout: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:8.8.0-alpine
    command: ["redis-server", "--appendonly", "yes", "--maxmemory-policy", "noeviction"]
    user: redis
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 2s
      retries: 30
    restart: unless-stopped

  # The health check and the user are the image's own.
  belfry:
    build: .
    environment:
      BELFRY_NATS_URL: nats://nats:4222
      BELFRY_REDIS_URL: redis://redis:6379
      # The status page stays off until this has a value.
      BELFRY_HTTP_PASSWORD: ${BELFRY_HTTP_PASSWORD:-}
    ports:
      - 127.0.0.1:8377:8377
    depends_on:
      nats:
        condition: service_healthy
      redis:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

configs:
  nats:
    content: |
      http: 127.0.0.1:8222
      jetstream {
        store_dir: /var/tmp/nats
        # With one server, an acknowledged message must be on the disk.
        sync_interval: always
      }

volumes:
  nats:
  redis:
