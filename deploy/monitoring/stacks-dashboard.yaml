apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
metadata:
  name: keelson-stacks
spec:
  # Every Grafana in the namespace that this is applied to, but for the tenants' own.
  instanceSelector:
    matchExpressions: [{ key: stack.keelson.dev/tenant, operator: DoesNotExist }]
  json: |
    {
      "uid": "keelson-stacks",
      "title": "Log pipeline",
      "time": {"from": "now-6h", "to": "now"},
      "templating": {"list": [
        {"name": "datasource", "type": "datasource", "query": "prometheus"},
        {"name": "namespace", "type": "query", "refresh": 2, "query": "label_values(up{job=\"keelson-stacks\"}, namespace)",
         "datasource": {"type": "prometheus", "uid": "${datasource}"}},
        {"name": "stack", "type": "query", "refresh": 2, "query": "label_values(up{job=\"keelson-stacks\", namespace=\"$namespace\"}, stack)",
         "datasource": {"type": "prometheus", "uid": "${datasource}"}}
      ]},
      "panels": [
        {"type": "timeseries", "title": "Time for the probe's line", "gridPos": {"x": 0, "y": 0, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "s"}},
         "targets": [{"refId": "A", "expr": "max(keelson_stack_delivery_seconds{namespace=\"$namespace\", name=\"$stack\"})", "legendFormat": "there and back"}]},
        {"type": "timeseries", "title": "Lines to Loki", "gridPos": {"x": 12, "y": 0, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "cps"}},
         "targets": [{"refId": "A", "expr": "sum(rate(otelcol_exporter_sent_log_records{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\", exporter=\"otlp_http/loki\"}[$__rate_interval]))", "legendFormat": "stored"}, {"refId": "B", "expr": "sum(rate(otelcol_exporter_send_failed_log_records{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\", exporter=\"otlp_http/loki\"}[$__rate_interval]))", "legendFormat": "refused"}]},
        {"type": "timeseries", "title": "Lines from the nodes, by tenant", "gridPos": {"x": 0, "y": 8, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "cps"}},
         "targets": [{"refId": "A", "expr": "sum by (exporter) (rate(otelcol_exporter_sent_log_records{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\", part!=\"otlp\"}[$__rate_interval]))", "legendFormat": "{{exporter}}"}]},
        {"type": "timeseries", "title": "Waiting on the fullest node, by tenant", "gridPos": {"x": 12, "y": 8, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "bytes"}},
         "targets": [{"refId": "A", "expr": "max by (exporter) (otelcol_exporter_queue_size{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\", part!=\"otlp\"})", "legendFormat": "{{exporter}}"}]},
        {"type": "timeseries", "title": "Dropped lines", "gridPos": {"x": 0, "y": 16, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "cps"}},
         "targets": [{"refId": "A", "expr": "sum by (exporter) (rate(otelcol_exporter_enqueue_failed_log_records{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\", part!=\"otlp\"}[$__rate_interval]))", "legendFormat": "{{exporter}}: queue full"}, {"refId": "B", "expr": "sum by (exporter) (rate(otelcol_exporter_send_failed_log_records{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\", part!=\"otlp\"}[$__rate_interval]))", "legendFormat": "{{exporter}}: refused for good"}]},
        {"type": "timeseries", "title": "Memory", "gridPos": {"x": 12, "y": 16, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "bytes"}},
         "targets": [{"refId": "A", "expr": "max by (part) (otelcol_process_memory_rss{job=\"keelson-stacks\", namespace=\"$namespace\", stack=\"$stack\"})", "legendFormat": "{{part}}"}]}
      ]
    }
