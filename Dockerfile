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
ADD https://github.com/google/go-jsonnet/releases/download/v0.21.0/go-jsonnet_Linux_x86_64.tar.gz /jsonnet-amd64.tar.gz
ADD https://github.com/google/go-jsonnet/releases/download/v0.21.0/go-jsonnet_Linux_arm64.tar.gz /jsonnet-arm64.tar.gz
ADD https://github.com/grafana/grafonnet-lib/archive/a1d61cce1da59c71409b99b5c7568511fec661ea.tar.gz /grafonnet-lib.tar.gz

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS checked
ARG TARGETARCH
ARG HELM_SHA256_amd64=97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096
ARG HELM_SHA256_arm64=1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670
ARG CHART_SHA256=fc0baac4e1209c23d8cc5d22ba299eab87eac20cd11b6fdf7047571fd7625d71
ARG JSONNET_SHA256_amd64=ad3181fde77726b02d17eb4e72687020bf2cb35b9336cdeaaca4783c7ff104f7
ARG JSONNET_SHA256_arm64=4a263da605dbe2edb99529f495266211062fac476789f2119408bc223338f1d6
# Of its .libsonnet files, since GitHub does not promise the same archive twice.
ARG GRAFONNET_SHA256=998e8ad1c82395ef4cb2dfaa820b087b89a12329af2d023a2117acadec751c3a
WORKDIR /checked
COPY --from=downloads /jsonnet-$TARGETARCH.tar.gz jsonnet.tar.gz
COPY --from=downloads /grafonnet-lib.tar.gz ./
COPY --from=downloads /helm-v4.2.0-linux-$TARGETARCH.tar.gz helm.tar.gz
COPY --from=downloads /dapr-1.16.1.tgz dapr.tgz
# The sums are checked here, and not by ADD, so that they also hold for files from a build context.
# A download is readable by root alone.
RUN echo "$(printenv "HELM_SHA256_$TARGETARCH")  helm.tar.gz" | sha256sum -c \
    && echo "$CHART_SHA256  dapr.tgz" | sha256sum -c \
    && tar -xzf helm.tar.gz --no-same-owner --strip-components=1 \
    && echo "$(printenv "JSONNET_SHA256_$TARGETARCH")  jsonnet.tar.gz" | sha256sum -c \
    && tar -xzf jsonnet.tar.gz --no-same-owner jsonnet \
    && [ "$(tar -xzOf grafonnet-lib.tar.gz --wildcards '*.libsonnet' | sha256sum)" = "$GRAFONNET_SHA256  -" ] \
    && chmod 644 dapr.tgz grafonnet-lib.tar.gz

FROM $RUNTIME_IMAGE
COPY --from=checked /checked/helm /checked/jsonnet /usr/local/bin/
COPY --from=checked /checked/grafonnet-lib.tar.gz /opt/keelson/grafonnet-lib.tar.gz
ENV GRAFONNET=/opt/keelson/grafonnet-lib.tar.gz
COPY --from=checked /checked/dapr.tgz /opt/keelson/charts/dapr.tgz
# package.json tells Node that the bundle is made of ES modules. A checkout may be readable by its owner alone.
COPY --chmod=644 package.json LICENSE /opt/keelson/
COPY --from=bundle /src/dist /opt/keelson/dist
# A number, since the kubelet cannot tell from a name that the user is not root.
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["/nodejs/bin/node", "/opt/keelson/dist/keelson.js"]
CMD ["run", "--dapr-chart=/opt/keelson/charts/dapr.tgz"]
