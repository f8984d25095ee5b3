# The hosted discovery endpoint: one static binary and the certificates that it trusts.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache ca-certificates musl-dev
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package rail402-mcp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/target/release/rail402-mcp /rail402-mcp
COPY --from=build /src/LICENSE /LICENSE
USER 65532:65532
# The metrics port, 9464, belongs on an internal network, so `docker run -P` must not publish it.
EXPOSE 8080
ENTRYPOINT ["/rail402-mcp", "--hosted"]
