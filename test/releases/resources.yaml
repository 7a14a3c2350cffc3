apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: v1
kind: Secret
metadata: { name: stack-bucket, namespace: shop }
stringData: { endpoint: "http://store.test:9000", bucketnames: stack, access_key_id: demo, access_key_secret: demo }
---
apiVersion: v1
kind: Secret
metadata: { name: logs-bucket, namespace: shop }
stringData: { endpoint: "http://store.test:9000", bucketnames: logs, access_key_id: demo, access_key_secret: demo }
---
apiVersion: keelson.dev/v1alpha1
kind: TelemetryStack
metadata: { name: all, namespace: shop }
spec:
  size: 1x.demo
  storageClassName: standard
  storage:
    secret: { name: stack-bucket, type: s3 }
---
apiVersion: loki.grafana.com/v1
kind: LokiStack
metadata: { name: logs, namespace: shop }
spec:
  size: 1x.demo
  storageClassName: standard
  storage:
    secret: { name: logs-bucket, type: s3 }
    schemas:
      - { version: v12, effectiveDate: "2023-01-01" }
      - { version: v13, effectiveDate: "2024-05-01" }
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: { name: edge, namespace: shop }
spec:
  image: ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector-k8s:0.158.0
  config:
    receivers: { k8s_events: {} }
    exporters: { debug: {} }
    service: { pipelines: { logs: { receivers: [k8s_events], exporters: [debug] } } }
---
apiVersion: grafana.integreatly.org/v1beta1
kind: Grafana
metadata: { name: main, namespace: shop, labels: { site: north } }
spec: {}
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
metadata: { name: sales, namespace: shop }
spec:
  instanceSelector: { matchLabels: { site: north } }
  json: '{"uid": "sales", "title": "Sales"}'
