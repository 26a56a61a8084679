# The agent service with its embedded storage API, and Mosquitto. See docs/install.md.
name: agentv

services:
  agent:
    build:
      context: ..
      target: ${AGENTV_IMAGE:-static}
    environment:
      AGENT_API_KEY: ${AGENT_API_KEY:?set it to the key that clients will send}
      AGENT_STANDALONE: "true"
      LLM_MODE: ${LLM_MODE:-fallback}
      LLM_BASE_URL: ${LLM_BASE_URL:-}
      LLM_MODEL_NAME: ${LLM_MODEL_NAME:-}
      LLM_API_KEY: ${LLM_API_KEY:-}
      MQTT_HOST: broker
      MQTT_USERNAME: agentv
      MQTT_PASSWORD: &password ${MQTT_PASSWORD:?set it to a password for the broker}
    ports:
      - ${AGENTV_BIND:-127.0.0.1}:5002:5002
    volumes:
      - agent-data:/data
    depends_on:
      - broker
    init: true # reaps what a custom specialist leaves behind
    read_only: true
    tmpfs: /tmp
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 1m
    restart: unless-stopped

  broker:
    image: eclipse-mosquitto:2.0
    environment:
      MQTT_PASSWORD: *password
    command:
      - sh
      - -ec
      - |
        rm -f /tmp/passwords
        mosquitto_passwd -b -c /tmp/passwords agentv "$$MQTT_PASSWORD"
        chown mosquitto:mosquitto /tmp/passwords
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    ports:
      - ${AGENTV_BIND:-127.0.0.1}:1883:1883
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - broker-data:/mosquitto/data
    restart: unless-stopped

volumes:
  agent-data:
  broker-data:
