apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
metadata:
  name: keelson
spec:
  # Every Grafana in the namespace that this is applied to.
  instanceSelector: {}
  json: |
    {
      "uid": "keelson",
      "title": "Keelson",
      "time": {"from": "now-6h", "to": "now"},
      "templating": {"list": [
        {"name": "datasource", "type": "datasource", "query": "prometheus"},
        {"name": "job", "type": "query", "refresh": 2, "query": "label_values(keelson_resource_ready, job)",
         "datasource": {"type": "prometheus", "uid": "${datasource}"}}
      ]},
      "panels": [
        {"type": "timeseries", "title": "Resources that are not ready", "gridPos": {"x": 0, "y": 0, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "none"}},
         "targets": [{"refId": "A", "expr": "1 - max by (kind, namespace, name) (keelson_resource_ready{job=\"$job\"}) > 0", "legendFormat": "{{kind}} {{namespace}}/{{name}}"}]},
        {"type": "timeseries", "title": "Resources", "gridPos": {"x": 12, "y": 0, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "none"}},
         "targets": [{"refId": "A", "expr": "count by (kind) (max by (group, kind, namespace, name) (keelson_resource_ready{job=\"$job\"}))", "legendFormat": "{{kind}}"}]},
        {"type": "timeseries", "title": "Reconciles", "gridPos": {"x": 0, "y": 8, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "ops"}},
         "targets": [{"refId": "A", "expr": "sum by (result) (rate(controller_runtime_reconcile_total{job=\"$job\"}[$__rate_interval]))", "legendFormat": "{{result}}"}]},
        {"type": "timeseries", "title": "Time of a reconcile, 99th percentile", "gridPos": {"x": 12, "y": 8, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "s"}},
         "targets": [{"refId": "A", "expr": "histogram_quantile(0.99, sum by (controller, le) (rate(controller_runtime_reconcile_time_seconds_bucket{job=\"$job\"}[$__rate_interval])))", "legendFormat": "{{controller}}"}]},
        {"type": "timeseries", "title": "Waiting on the leader", "gridPos": {"x": 0, "y": 16, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "none"}},
         "targets": [{"refId": "A", "expr": "sum by (controller) (workqueue_depth{job=\"$job\"} and on (instance) leader_election_master_status{job=\"$job\"} == 1)", "legendFormat": "{{controller}}"}]},
        {"type": "timeseries", "title": "Requests to the API server", "gridPos": {"x": 12, "y": 16, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "reqps"}},
         "targets": [{"refId": "A", "expr": "sum by (method, code) (rate(rest_client_requests_total{job=\"$job\"}[$__rate_interval]))", "legendFormat": "{{method}} {{code}}"}]},
        {"type": "timeseries", "title": "Time of a webhook, 99th percentile", "gridPos": {"x": 0, "y": 24, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "s"}},
         "targets": [{"refId": "A", "expr": "histogram_quantile(0.99, sum by (webhook, le) (rate(controller_runtime_webhook_latency_seconds_bucket{job=\"$job\"}[$__rate_interval])))", "legendFormat": "{{webhook}}"}]},
        {"type": "timeseries", "title": "Leaders", "gridPos": {"x": 12, "y": 24, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "none"}},
         "targets": [{"refId": "A", "expr": "leader_election_master_status{job=\"$job\"}", "legendFormat": "{{instance}}"}, {"refId": "B", "expr": "keelson_predecessor_leading{job=\"$job\"} == 1", "legendFormat": "old {{operator}} operator"}]},
        {"type": "timeseries", "title": "Memory", "gridPos": {"x": 0, "y": 32, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "bytes"}},
         "targets": [{"refId": "A", "expr": "process_resident_memory_bytes{job=\"$job\"}", "legendFormat": "{{instance}}"}]},
        {"type": "timeseries", "title": "CPU", "gridPos": {"x": 12, "y": 32, "w": 12, "h": 8},
         "datasource": {"type": "prometheus", "uid": "${datasource}"}, "fieldConfig": {"defaults": {"unit": "none"}},
         "targets": [{"refId": "A", "expr": "rate(process_cpu_seconds_total{job=\"$job\"}[$__rate_interval])", "legendFormat": "{{instance}}"}]}
      ]
    }
