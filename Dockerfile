# For those who build with Docker. "make image" makes the same image without it.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -o /poolpatch \
    -ldflags "-s -w -X github.com/poolpatch/poolpatch/internal/version.stamped=$VERSION" ./cmd/poolpatch

FROM scratch
COPY --from=build /poolpatch /poolpatch
USER 65532:65532
ENTRYPOINT ["/poolpatch"]
