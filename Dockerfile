# Everything that the build takes from the internet can come from elsewhere: see docs/install.md.
ARG BUILD_IMAGE=docker.io/library/node:22-bookworm-slim
ARG RUNTIME_IMAGE=gcr.io/distroless/nodejs22-debian13:nonroot

# The bundle is the same for every platform, so it is built once, on the builder's own.
FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS bundle
WORKDIR /src
COPY package.json package-lock.json .npmrc tsconfig.json ./
COPY scripts/build.js scripts/
COPY src src
RUN --mount=type=secret,id=npmrc,target=/root/.npmrc npm run build

# A build context of this name replaces the stage, and then nothing is downloaded.
FROM scratch AS downloads
ARG TARGETARCH
ADD https://get.helm.sh/helm-v4.2.0-linux-$TARGETARCH.tar.gz https://dapr.github.io/helm-charts/dapr-1.16.1.tgz /

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS checked
ARG TARGETARCH
ARG HELM_SHA256_amd64=97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096
ARG HELM_SHA256_arm64=1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670
ARG CHART_SHA256=fc0baac4e1209c23d8cc5d22ba299eab87eac20cd11b6fdf7047571fd7625d71
WORKDIR /checked
COPY --from=downloads /helm-v4.2.0-linux-$TARGETARCH.tar.gz helm.tar.gz
COPY --from=downloads /dapr-1.16.1.tgz dapr.tgz
# The sums are checked here, and not by ADD, so that they also hold for files from a build context.
# A download is readable by root alone.
RUN echo "$(printenv "HELM_SHA256_$TARGETARCH")  helm.tar.gz" | sha256sum -c \
    && echo "$CHART_SHA256  dapr.tgz" | sha256sum -c \
    && tar -xzf helm.tar.gz --no-same-owner --strip-components=1 \
    && chmod 644 dapr.tgz

FROM $RUNTIME_IMAGE
COPY --from=checked /checked/helm /usr/local/bin/helm
COPY --from=checked /checked/dapr.tgz /opt/keelson/charts/dapr.tgz
# package.json tells Node that the bundle is made of ES modules. A checkout may be readable by its owner alone.
COPY --chmod=644 package.json LICENSE /opt/keelson/
COPY --from=bundle /src/dist /opt/keelson/dist
# A number, since the kubelet cannot tell from a name that the user is not root.
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["/nodejs/bin/node", "/opt/keelson/dist/keelson.js"]
CMD ["run", "--dapr-chart=/opt/keelson/charts/dapr.tgz"]
