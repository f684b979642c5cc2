# Set TUTTI_BROKER_PASSWORD and RAY_AUTH_TOKEN, then: docker compose -f deploy/compose.yaml up --exit-code-from run
name: tutti

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true

x-credentials: &credentials
  TUTTI_BROKER_USERNAME: tutti
  TUTTI_BROKER_PASSWORD: ${TUTTI_BROKER_PASSWORD:?choose a password for the broker}

x-token: &token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?make a token with `openssl rand -hex 32`}

x-tutti: &tutti
  <<: *confined
  build: { context: .., dockerfile: deploy/Dockerfile }
  user: "1000"
  shm_size: 256m

services:
  broker:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: "1883"
    environment: *credentials
    # The password is hashed in memory, and never on a command line.
    entrypoint: [sh, -c]
    command:
      - >-
        umask 077 && echo "$$TUTTI_BROKER_USERNAME:$$TUTTI_BROKER_PASSWORD" > /tmp/passwords
        && mosquitto_passwd -U /tmp/passwords && exec mosquitto -c /etc/tutti/mosquitto.conf
    tmpfs: [/tmp]
    volumes: ["./mosquitto.conf:/etc/tutti/mosquitto.conf:ro"]
    healthcheck: { test: [CMD, nc, -z, 127.0.0.1, "1883"], interval: 2s, retries: 30 }

  memo:
    <<: *tutti
    command: python memo/memo.py --broker mqtt://broker
    environment: *credentials
    depends_on: { broker: { condition: service_healthy } }

  head:
    <<: *tutti
    command: ray start --block --head --port=6379 --num-cpus=0 --object-store-memory=100000000 --include-dashboard=false
    environment: *token
    healthcheck: { test: [CMD, ray, health-check, "--address=127.0.0.1:6379"], interval: 5s, retries: 30 }

  worker:
    <<: *tutti
    command: ray start --block --address=head:6379 --num-cpus=1 --object-store-memory=100000000
    environment: *token
    depends_on: { head: { condition: service_healthy } }
    restart: unless-stopped
    deploy: { replicas: 2 }

  # Ray's driver must be on a node, so this container is one, with no CPU to give.
  run:
    <<: *tutti
    command:
      - sh
      - -c
      - >-
        ray start --address=head:6379 --num-cpus=0 --object-store-memory=100000000
        && exec tutti run memo --ray auto --broker mqtt://broker --no-app --metrics 0.0.0.0:9464
        --out /runs/$$(date +%F-%H%M%S)
    environment:
      <<: [*credentials, *token]
    depends_on: [memo, worker]
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["runs:/runs"]
    stop_grace_period: 1m

volumes:
  runs:
