{{- if .Values.refuse }}{{ fail "refuse must not be set" }}{{ end }}
apiVersion: chart.test.keelson.dev/v1
kind: Topic
metadata:
  name: facts
  annotations:
spec:
  version: {{ .Chart.Version }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  hasRoutes: {{ .Capabilities.APIVersions.Has "route.openshift.io/v1" }}
  namespaceUid: {{ dig "metadata" "uid" "none" (lookup "v1" "Namespace" "" .Release.Namespace) }}
  text: {{ .Values.text | toJson }}
{{- range .Values.extra }}
---
{{ toYaml . }}
{{- end }}
{{- if semverCompare "<2.0.0" .Chart.Version }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: retired
spec:
  maxUnavailable: 1
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: retired
value: 7
{{- end }}
