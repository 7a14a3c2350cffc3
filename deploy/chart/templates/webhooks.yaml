{{- $catalogue := include "keelson.catalogue" . | fromJson }}
{{- $watch := .Values.watch }}
{{- if and $watch.namespaces $watch.namespaceSelector }}
{{- fail "watch: set namespaces or namespaceSelector, not both" }}
{{- end }}
{{- $listed := dict }}
{{- with $watch.namespaces }}
{{- $listed = dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (uniq .))) }}
{{- end }}

{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- $webhooks := list }}
{{- range include "keelson.operators" $ | splitList "," }}
{{- range index $catalogue.operators . $kind }}
{{- $webhook := omit . "namespaceSelector" "objectSelector" }}
{{- with include "keelson.allOf" (list .namespaceSelector $listed (include "keelson.selector" $watch.namespaceSelector | fromJson)) | fromJson }}
{{- $_ := set $webhook "namespaceSelector" . }}
{{- end }}
{{- /* A shard's label is on its resources, not on the pods that ask for injection. */}}
{{- $shard := ternary (dict) (include "keelson.selector" $watch.labelSelector | fromJson) (has "pods" (first .rules).resources) }}
{{- with include "keelson.allOf" (list .objectSelector $shard) | fromJson }}
{{- $_ := set $webhook "objectSelector" . }}
{{- end }}
{{- $webhooks = append $webhooks $webhook }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.Release.Name }}-webhooks
  labels: {{ include "keelson.labels" $ }}
{{- with $webhooks }}
webhooks:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
