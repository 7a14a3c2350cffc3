logLevel: info
replicas: 1
ha: false
extra: []
dapr_sentry:
  tls:
    root: {}
dapr_placement:
  fsGroup: 65532
