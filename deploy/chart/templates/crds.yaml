{{- /* Those in a chart's crds folder could be neither chosen nor upgraded. */}}
{{- if .Values.crds }}
{{- $definitions := .Files.Get "crds.generated.json" | fromJson }}
{{- range include "keelson.operators" . | splitList "," }}
{{- range get $definitions . }}
{{- if not (include "keelson.isForeign" (list $ .metadata.name)) }}
---
{{ merge (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) . | toYaml }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
