# The scripted model of model.py. Change these three to use a real one.
export OPENAI_BASE_URL=http://127.0.0.1:8900/v1
export OPENAI_API_KEY=scripted
export OPENAI_MODEL=scripted

# No telemetry, tracing or version checks.
export OTEL_SDK_DISABLED=true
export LANGGRAPH_CLI_NO_ANALYTICS=1
export LANGGRAPH_NO_VERSION_CHECK=true
export LANGSMITH_TRACING=false
export CREWAI_DISABLE_TELEMETRY=true
export CREWAI_DISABLE_VERSION_CHECK=true
export CREWAI_TRACING_ENABLED=false
