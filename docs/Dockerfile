# In a checkout: docker build -f docs/Dockerfile -t siding .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/siding ./cmd/siding && mkdir /out/home

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/siding /usr/local/bin/siding
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/home /var/lib/siding
ENV SIDING_HOME=/var/lib/siding SIDING_RUN_BIND=0.0.0.0
USER 65532:65532
VOLUME /var/lib/siding
# Channels, AMQP with TLS, the other instances, and HTTP.
EXPOSE 1414/udp 1414/tcp 5671 9414 9443
ENTRYPOINT ["/usr/local/bin/siding"]
CMD ["run", "QM1"]
