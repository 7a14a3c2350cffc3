# For the Prometheus operator. Apply it once, in any namespace that Prometheus reads: it covers every TelemetryStack.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: keelson-stacks
spec:
  namespaceSelector: { any: true }
  selector:
    matchLabels: { app.kubernetes.io/component: opentelemetry-collector }
    matchExpressions: [{ key: stack.keelson.dev/name, operator: Exists }]
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - { targetLabel: job, replacement: keelson-stacks }
        - { targetLabel: stack, sourceLabels: [__meta_kubernetes_pod_label_stack_keelson_dev_name] }
        - { targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name] }
        - targetLabel: part
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_name]
          regex: .*-(otlp|agent|events)-collector
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: keelson-stacks
spec:
  groups:
    - name: keelson-stacks
      rules:
        - alert: StackNotDelivering
          expr: max by (namespace, name) (keelson_stack_delivering{job="keelson"}) == 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: "The probe of {{ $labels.name }} fails. Run: keelson status -n {{ $labels.namespace }}"
        - alert: StackDeliversSlowly
          expr: max by (namespace, name) (keelson_stack_delivery_seconds{job="keelson"}) > 10
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: A line takes over 10 s to get through {{ $labels.name }} in {{ $labels.namespace }} and come back.
        - alert: StackCollectorDown
          expr: up{job="keelson-stacks"} == 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The pod {{ $labels.pod }} of {{ $labels.stack }} does not answer.
        - alert: StackRefusesLines
          expr: >-
            sum by (namespace, stack) (rate(otelcol_exporter_send_failed_log_records{job="keelson-stacks", exporter="otlp_http/loki"}[5m]))
            > 0.05 * sum by (namespace, stack) (
            rate(otelcol_exporter_sent_log_records{job="keelson-stacks", exporter="otlp_http/loki"}[5m])
            or 0 * rate(otelcol_exporter_send_failed_log_records{job="keelson-stacks", exporter="otlp_http/loki"}[5m]))
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: Loki refuses lines of {{ $labels.stack }} in {{ $labels.namespace }}, which senders have to retry. The collector's log says why.
        - alert: StackAgentFallsBehind
          expr: otelcol_exporter_queue_size{job="keelson-stacks", part="agent"} > 32 * 2 ^ 20
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: Over 32 MiB wait in {{ $labels.exporter }} on the node {{ $labels.node }}. The tenant is over its rate, or Loki is away.
        - alert: StackDropsLines
          expr: >-
            rate(otelcol_exporter_enqueue_failed_log_records{job="keelson-stacks", part!="otlp"}[5m]) > 0
            or rate(otelcol_exporter_send_failed_log_records{job="keelson-stacks", part!="otlp"}[5m]) > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: The pod {{ $labels.pod }} drops lines of {{ $labels.exporter }}. Its queue is full, or Loki finds them too old or too long.
        - alert: StackAgentReadsNothing
          expr: >-
            up{job="keelson-stacks", part="agent"} == 1
            unless on (namespace, pod) otelcol_fileconsumer_open_files{job="keelson-stacks"} > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The agent on the node {{ $labels.node }} finds no log file.
