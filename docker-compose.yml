x-service: &service
  build: .
  # Root only until the entry point has become the owner of models/.
  user: "0:0"
  cap_drop: [ALL]
  cap_add: [SETUID, SETGID]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    SYMNET_API_KEY: ${SYMNET_API_KEY:-}
    SYMNET_ADMIN_KEY: ${SYMNET_ADMIN_KEY:-}
    # Inside the container. In .env, these two names set the published address.
    SYMNET_HOST: 0.0.0.0
    SYMNET_PORT: "8000"
  volumes:
    - ./models:/app/models
    - ${SYMNET_DATA:-./data}:/app/data:ro
  restart: unless-stopped
  stop_grace_period: 45s

services:
  symnet:
    <<: *service
    ports: ["${SYMNET_HOST:-127.0.0.1}:${SYMNET_PORT:-8000}:8000"]

  # docker compose --profile replicas up nginx
  replica:
    <<: *service
    profiles: [replicas]
    deploy:
      replicas: ${SYMNET_REPLICAS:-2}

  nginx:
    image: nginxinc/nginx-unprivileged:1.30-alpine
    profiles: [replicas]
    depends_on:
      replica:
        condition: service_healthy
        restart: true
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["${SYMNET_HOST:-127.0.0.1}:${SYMNET_PROXY_PORT:-8080}:8080"]
    restart: unless-stopped
