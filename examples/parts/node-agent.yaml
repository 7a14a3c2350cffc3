# Reads each node's kubelet and sends the metrics to the gateway. Keelson works out the ClusterRole that this needs.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: agent
spec:
  mode: daemonset
  image: ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector-k8s:0.158.0
  config:
    receivers:
      kubeletstats:
        auth_type: serviceAccount
        endpoint: https://${env:K8S_NODE_NAME}:10250
    processors:
      k8sattributes:
        filter:
          node_from_env_var: K8S_NODE_NAME
    exporters:
      otlp:
        endpoint: gateway-collector:4317
        tls:
          insecure: true
    service:
      pipelines:
        metrics:
          receivers: [kubeletstats]
          processors: [k8sattributes]
          exporters: [otlp]
