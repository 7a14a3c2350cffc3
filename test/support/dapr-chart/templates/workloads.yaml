apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentry
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: sentry}
  template:
    metadata:
      labels: {app: sentry}
    spec:
      containers:
        - name: sentry
          image: sentry:{{ .Chart.Version }}
          args: [{{ .Values.logLevel }}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: placement
spec:
  selector:
    matchLabels: {app: placement}
  template:
    metadata:
      labels: {app: placement}
    spec:
      securityContext:
        fsGroup: {{ .Values.dapr_placement.fsGroup }}
      containers:
        - {name: placement, image: placement}
  volumeClaimTemplates:
    {{- range ternary (list "data" "raft") (list "data") .Values.ha }}
    - metadata: {name: {{ . }}}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
    {{- end }}
