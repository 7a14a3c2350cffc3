apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stand-in-placement
spec:
  replicas: {{ ternary 3 1 .Values.global.ha.enabled }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: stand-in-placement}
  template:
    metadata:
      labels: {app: stand-in-placement}
    spec:
      containers:
        - {name: placement, image: {{ .Values.image | quote }}}
  {{- if .Values.global.ha.enabled }}
  volumeClaimTemplates:
    - metadata: {name: log}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  {{- end }}
