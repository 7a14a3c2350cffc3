# syntax=docker/dockerfile:1.6

# The bundle is the same for every platform, so it is built once, on the builder's own.
FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS bundle
WORKDIR /src
COPY package.json package-lock.json .npmrc tsconfig.json ./
COPY scripts/build.js scripts/
COPY src src
RUN npm run build

FROM scratch AS helm-amd64
ADD --checksum=sha256:97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096 \
    https://get.helm.sh/helm-v4.2.0-linux-amd64.tar.gz /helm.tar.gz

FROM scratch AS helm-arm64
ADD --checksum=sha256:1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670 \
    https://get.helm.sh/helm-v4.2.0-linux-arm64.tar.gz /helm.tar.gz

# hadolint ignore=DL3006
FROM helm-$TARGETARCH AS helm

FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS downloads
WORKDIR /downloads
ADD --checksum=sha256:fc0baac4e1209c23d8cc5d22ba299eab87eac20cd11b6fdf7047571fd7625d71 \
    https://dapr.github.io/helm-charts/dapr-1.16.1.tgz dapr.tgz
# A download is readable by root alone.
RUN --mount=from=helm,target=/mnt \
    tar -xzf /mnt/helm.tar.gz --no-same-owner --strip-components=1 && chmod 644 dapr.tgz

FROM gcr.io/distroless/nodejs22-debian13:nonroot
COPY --from=downloads /downloads/helm /usr/local/bin/helm
COPY --from=downloads /downloads/dapr.tgz /opt/keelson/charts/dapr.tgz
# package.json tells Node that the bundle is made of ES modules.
COPY package.json LICENSE /opt/keelson/
COPY --from=bundle /src/dist /opt/keelson/dist
# A number, since the kubelet cannot tell from a name that the user is not root.
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["/nodejs/bin/node", "/opt/keelson/dist/keelson.js"]
CMD ["run", "--dapr-chart=/opt/keelson/charts/dapr.tgz"]
