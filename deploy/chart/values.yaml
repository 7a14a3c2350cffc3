# The release's name is the installation's. docs/install.md explains each value.

image:
  # No image is published: build one from the Dockerfile, push it, and name it here.
  repository: keelson
  # Default: the chart's appVersion. A digest may follow, as in 0.1.0@sha256:...
  tag: ""
  pullPolicy: ""
# Names of Secrets in the release's namespace.
imagePullSecrets: []

replicas: 2

# Default: all but dapr, whose permissions amount to cluster-admin.
operators: []

# Installs and upgrades the operators' CRDs, but for those that something else has installed. None is ever deleted.
crds: true

# The part of the cluster to look after. Default: all of it.
watch:
  # Keelson gets Roles in these, in place of permissions in the whole cluster.
  namespaces: []
  # These two are written as for kubectl --selector.
  namespaceSelector: ""
  labelSelector: ""

# The text of a file with featureGates, in the Loki operator's format: --set-file lokiConfig=FILE
lokiConfig: ""

# More flags for `keelson run`, such as --log-level=debug.
runFlags: []
env: []

resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 1Gi

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}
volumes: []
volumeMounts: []
