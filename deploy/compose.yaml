# Plenum on one host: a gateway that finds its nodes through Docker's DNS, and one Redis.
name: plenum

x-plenum: &plenum
  build: ..
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-secret: &secret ${PLENUM_SECRET:?make one with openssl rand -hex 32}

services:
  gateway:
    <<: *plenum
    command: [plenum-gateway, --nodes, "dns:node:7070"]
    environment:
      PLENUM_SECRET: *secret
      PLENUM_API_KEY: ${PLENUM_API_KEY:?make one with openssl rand -hex 32}
      PLENUM_ADMIN_LISTEN: 0.0.0.0:9081
      # From inside a container, the gateway can't tell the address that phones reach.
      PLENUM_PUBLIC_URL: ${PLENUM_PUBLIC_URL:?give the address that the audience opens}
    ports: ["8080:8080", "127.0.0.1:9081:9081"]
    ulimits:
      nofile: 262144
    # A gateway drains for up to 25 seconds.
    stop_grace_period: 30s
    depends_on: [node]

  node:
    <<: *plenum
    # One host gains little from a replica. Redis syncs each write to disk instead.
    command: [plenum-rpc-node, --redis, "redis://redis:6379", --durability, primary-only]
    environment:
      PLENUM_SECRET: *secret
      PLENUM_ADMIN_LISTEN: 0.0.0.0:9071
    deploy:
      replicas: 2
    networks: [default, store]
    # A node drains for up to 20 seconds.
    stop_grace_period: 25s
    depends_on:
      redis: { condition: service_healthy }

  redis:
    image: redis:8
    # It needs no password, because only the nodes share its network.
    command: [redis-server, /etc/redis.conf, --dir, /data, --appendfsync, always, --protected-mode, "no"]
    restart: unless-stopped
    volumes: ["./redis.conf:/etc/redis.conf:ro", "redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 30

networks:
  store: { internal: true }

volumes:
  redis: {}
