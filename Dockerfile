FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /assay ./cmd/assay

FROM debian:trixie-slim
# Python runs code rewards and your own; bubblewrap confines the code.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home assay
COPY --from=build /assay /usr/local/bin/assay
USER 10001:10001
WORKDIR /home/assay
EXPOSE 8470
ENTRYPOINT ["assay"]
