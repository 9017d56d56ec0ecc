FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /belfry ./cmd/belfry

# Alpine brings the root certificates, and wget for the health check.
FROM alpine:3.22.1
COPY --from=build /belfry /usr/local/bin/belfry
USER 65534:65534
ENV BELFRY_HTTP_ADDR=0.0.0.0:8377
EXPOSE 8377
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s \
  CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8377/readyz"]
ENTRYPOINT ["belfry"]
CMD ["serve"]
