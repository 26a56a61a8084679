# docker build --build-arg VERSION=1.0.0 --tag agentv .
# docker build --target python --tag agentv .    also has Python, for custom specialists and plugins

FROM --platform=$BUILDPLATFORM golang:1.27-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X agentv/internal/cli.version=$VERSION" -o /out/agentv ./cmd/agentv \
    && mkdir /out/data

FROM python:3.15-slim-bookworm AS python
COPY --from=build /out/agentv /usr/local/bin/agentv
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV HOME=/data AGENT_HOST=0.0.0.0
EXPOSE 5002
HEALTHCHECK --interval=15s --timeout=10s --start-period=10s CMD ["agentv", "healthcheck"]
ENTRYPOINT ["agentv"]
CMD ["agent-service"]

# The default: the binary and CA certificates, with no shell.
FROM gcr.io/distroless/static-debian12 AS static
COPY --from=build /out/agentv /usr/local/bin/agentv
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV HOME=/data AGENT_HOST=0.0.0.0
EXPOSE 5002
HEALTHCHECK --interval=15s --timeout=10s --start-period=10s CMD ["agentv", "healthcheck"]
ENTRYPOINT ["agentv"]
CMD ["agent-service"]
