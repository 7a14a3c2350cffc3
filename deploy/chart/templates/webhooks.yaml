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
{{- $namespaces := list .namespaceSelector $listed (include "keelson.selector" $watch.namespaceSelector | fromJson) }}
{{- $objects := list .objectSelector (include "keelson.selector" $watch.labelSelector | fromJson) }}
{{- if .matchConditions }}
{{- /* A shard's label is on its resources, not on the pods that ask for injection. */}}
{{- $pods := $.Values.webhook.pods }}
{{- $namespaces = append $namespaces (include "keelson.selector" $pods.namespaceSelector | fromJson) }}
{{- $objects = list (include "keelson.selector" $pods.objectSelector | fromJson) }}
{{- $excluded := prepend ($pods.excludeNamespaces | default list) $.Release.Namespace | toJson }}
{{- $_ := set $webhook "matchConditions" (list (dict "name" "namespaces" "expression" (printf "!(request.namespace in %s)" $excluded))) }}
{{- $_ := set $webhook "timeoutSeconds" $pods.timeoutSeconds }}
{{- end }}
{{- range $field, $selectors := dict "namespaceSelector" $namespaces "objectSelector" $objects }}
{{- with include "keelson.allOf" $selectors | fromJson }}{{ $_ := set $webhook $field . }}{{ end }}
{{- end }}
{{- $webhooks = append $webhooks $webhook }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.Release.Name }}-webhooks
  labels: {{ (include "keelson.inputs" $ | fromJson).labels | toJson }}
  annotations: {admissions.enforcer/disabled: "true"}
{{- with $webhooks }}
webhooks:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
