# A whole log pipeline: OTLP and every pod's logs go into Loki, and Grafana shows them.
apiVersion: keelson.dev/v1alpha1
kind: TelemetryStack
metadata:
  name: shop
spec:
  size: 1x.pico
  storageClassName: standard
  storage:
    secret: { name: log-bucket, type: s3 }
  agent: { enabled: true }
  alertmanager: { endpoints: ["http://alertmanager.monitoring.svc:9093"] } # gets the alert in alert.yaml
---
# Outside the sandbox, this has to describe a real bucket.
apiVersion: v1
kind: Secret
metadata:
  name: log-bucket
stringData:
  endpoint: http://object-store:9000
  bucketnames: logs
  access_key_id: demo
  access_key_secret: demo
