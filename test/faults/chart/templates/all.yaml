{{- if .Values.refuse }}{{ fail "refuse must not be set" }}{{ end }}
apiVersion: {{ .Release.Namespace }}.test.keelson.dev/v1
kind: Topic
metadata:
  name: settings
spec:
  verbose: {{ .Values.verbose }}
---
apiVersion: v1
kind: Secret
metadata:
  name: dapr-trust-bundle
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dapr-trust-bundle
---
apiVersion: v1
kind: Secret
metadata:
  name: made-up
data:
  key: {{ randAlphaNum 24 | b64enc }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: placement
spec:
  selector:
    matchLabels: {app: placement}
  podManagementPolicy: {{ ternary "Parallel" "OrderedReady" .Values.ha }}
  template:
    metadata:
      labels: {app: placement}
    spec:
      containers:
        - {name: placement, image: placement, args: ["--verbose={{ .Values.verbose }}"]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
{{- if .Values.budget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: placement
spec:
  maxUnavailable: 1
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ ternary "reader" "viewer" .Values.role }}
