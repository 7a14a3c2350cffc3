# The smallest Loki, with a ruler and one alert. Outside the sandbox, the Secret has to describe a real bucket.
apiVersion: v1
kind: Secret
metadata:
  name: loki-bucket
stringData:
  endpoint: http://object-store:9000
  bucketnames: loki-logs
  access_key_id: demo
  access_key_secret: demo
---
apiVersion: loki.grafana.com/v1
kind: LokiStack
metadata:
  name: logs
spec:
  size: 1x.demo
  storageClassName: standard
  storage:
    secret: { name: loki-bucket, type: s3 }
    schemas:
      - { version: v13, effectiveDate: "2024-01-01" }
  template:
    ingester: { replicas: 2 }
  rules:
    enabled: true
    selector: {}
---
apiVersion: loki.grafana.com/v1
kind: AlertingRule
metadata:
  name: checkout-alerts
spec:
  tenantID: shop
  groups:
    - name: checkout
      rules:
        - alert: CheckoutErrors
          expr: sum(count_over_time({service_name="checkout"} |= "error" [5m])) > 10
          for: 5m
