# `make image` builds the same image with no Docker daemon.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY pkg pkg
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -tags=grpcnotrace -ldflags='-s -w' -o /quorate-controller ./cmd/quorate-controller

FROM scratch
COPY --from=build /quorate-controller /quorate-controller
USER 65532:65532
ENTRYPOINT ["/quorate-controller"]
