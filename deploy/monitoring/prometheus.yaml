# For the Prometheus operator and an installation with the default names. The value monitoring.enabled fits any.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: keelson
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: { app.kubernetes.io/name: keelson, app.kubernetes.io/instance: keelson }
  endpoints:
    - port: metrics
      # The readiness gauge has the namespace of its resource.
      honorLabels: true
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: keelson.keelson-system.svc
        ca:
          secret: { name: keelson-webhooks, key: ca.crt }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: keelson
spec:
  groups:
    - name: keelson
      rules:
        - alert: KeelsonDown
          expr: absent(up{job="keelson"} == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No replica of Keelson answers. Collectors and LokiStacks cannot be changed, and new pods get no agents.
        - alert: KeelsonHasNoLeader
          expr: max by (name) (leader_election_master_status{job="keelson"}) == 0
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: No replica holds the Lease {{ $labels.name }}, so nothing is reconciled. Their logs say why.
        - alert: KeelsonWaitsForOldOperator
          expr: max by (operator) (keelson_predecessor_leading{job="keelson"}) == 1
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: Another {{ $labels.operator }} operator still leads, so Keelson leaves its kinds alone.
        - alert: KeelsonResourceStalled
          expr: max by (kind, namespace, name, reason) (keelson_resource_ready{job="keelson", state="stalled"}) == 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.name }} needs a person ({{ $labels.reason }}). Run: keelson status -n {{ $labels.namespace }}"
        - alert: KeelsonResourceNotReady
          expr: max by (kind, namespace, name) (keelson_resource_ready{job="keelson"}) == 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.name }} is not ready. Run: keelson status -n {{ $labels.namespace }}"
        - alert: KeelsonReconcileErrors
          expr: >-
            sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="keelson"}[10m]))
            - sum by (controller) (rate(controller_runtime_terminal_reconcile_errors_total{job="keelson"}[10m])) > 0.01
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Reconciles of {{ $labels.controller }} keep failing and being retried. Keelson's log says why.
        - alert: KeelsonFallsBehind
          # The threshold is the edge of a bucket. Between two edges, a quantile is only a guess.
          expr: >-
            histogram_quantile(0.9, sum by (controller, le) (rate(workqueue_queue_duration_seconds_bucket{job="keelson"}[5m]))) > 10
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Resources of {{ $labels.controller }} wait more than 10 s to be reconciled. Consider a second shard.
        - alert: KeelsonWebhookFails
          expr: sum by (webhook) (rate(controller_runtime_webhook_requests_total{job="keelson", code!="200"}[5m])) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The webhook {{ $labels.webhook }} answers with errors.
        - alert: DaprCertificateEnds
          expr: min by (namespace, name) (keelson_dapr_certificate_expiry_timestamp_seconds{job="keelson"}) - time() < 30 * 86400
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "Dapr's root certificate ends within 30 days, and its sidecars then stop. Run: keelson status -n {{ $labels.namespace }}"
