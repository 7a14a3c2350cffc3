{{/* What each operator needs, as JSON, with this release's names filled in. */}}
{{- define "keelson.catalogue" -}}
{{- $watch := .Values.watch }}
{{- $scope := print (uniq $watch.namespaces | join ",") (trim $watch.namespaceSelector) (trim $watch.labelSelector) }}
{{- .Files.Get "operators.generated.json" | replace "SCOPE_DIGEST" (sha256sum $scope) | replace "RELEASE_NAMESPACE" .Release.Namespace | replace "RELEASE_NAME" .Release.Name }}
{{- end }}

{{/* The chosen operators, in a fixed order and separated by commas. */}}
{{- define "keelson.operators" -}}
{{- $catalogue := include "keelson.catalogue" . | fromJson }}
{{- $wanted := .Values.operators | default $catalogue.defaults }}
{{- range $wanted }}
{{- if not (has . $catalogue.names) }}
{{- fail (printf "operators: there is no operator %q. Choose from %s" . (join ", " $catalogue.names)) }}
{{- end }}
{{- end }}
{{- $chosen := list }}
{{- range $catalogue.names }}{{ if has . $wanted }}{{ $chosen = append $chosen . }}{{ end }}{{ end }}
{{- join "," $chosen }}
{{- end }}

{{/* What the templates take: the values, and what follows from them. `inputsOf` in src/install/manifests.ts has the same. */}}
{{- define "keelson.inputs" -}}
{{- $catalogue := include "keelson.catalogue" . | fromJson }}
{{- $in := deepCopy .Values }}
{{- $selector := dict "app.kubernetes.io/name" "keelson" "app.kubernetes.io/instance" .Release.Name }}
{{- $labels := merge (dict) $selector (.Values.commonLabels | default dict) }}
{{- $operators := include "keelson.operators" . }}
{{- $on := dict }}
{{- range splitList "," $operators }}
{{- $_ := set $on . true }}
{{- if index $catalogue.operators . "hasWebhooks" }}{{ $_ := set $in "hasWebhooks" true }}{{ end }}
{{- end }}
{{- $configs := dict }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- if and $on.loki .Values.lokiConfig }}
{{- $_ := set $configs "loki" true }}
{{- $_ := set $annotations "keelson.dev/loki-config" .Values.lokiConfig }}
{{- end }}
{{- $secrets := list }}
{{- range .Values.imagePullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end }}
{{- $added := dict
  "name" .Release.Name
  "namespace" .Release.Namespace
  "selector" $selector
  "labels" $labels
  "allPodLabels" (merge (dict) $selector (.Values.podLabels | default dict) $labels)
  "allPodAnnotations" $annotations
  "monitorLabels" (merge (dict) $labels (.Values.monitoring.labels | default dict))
  "dashboardLabels" (merge (dict) $labels (dict "grafana_dashboard" "1"))
  "imageName" (printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion))
  "account" (.Values.serviceAccountName | default .Release.Name)
  "pullSecrets" $secrets
  "operatorNames" $operators
  "on" $on
  "configs" $configs
  "namespaceNames" (uniq .Values.watch.namespaces | join ",")
  "namespaceSelector" (trim .Values.watch.namespaceSelector)
  "labelSelector" (trim .Values.watch.labelSelector)
}}
{{- merge $added $in | toJson }}
{{- end }}

{{/* Takes a list of label selectors, and gives as JSON the one that asks for all that they do. */}}
{{- define "keelson.allOf" -}}
{{- $all := list }}
{{- range compact . }}
{{- range $key, $value := .matchLabels }}
{{- $all = append $all (dict "key" $key "operator" "In" "values" (list $value)) }}
{{- end }}
{{- $all = concat $all (.matchExpressions | default list) }}
{{- end }}
{{- ternary (dict) (dict "matchExpressions" $all) (empty $all) | toJson }}
{{- end }}

{{/* Takes a selector as `kubectl --selector` does, and gives it as JSON. */}}
{{- define "keelson.selector" -}}
{{- $all := list }}
{{- range regexFindAll `(\([^)]*\)|[^,])+` (trim .) -1 }}
{{- $text := trim . }}
{{- $form := `^([-\w./]+)(?:\s*(==?|!=)([-\w.\s]*)|\s+(in|notin)\s*\(([-\w.,\s]*)\))$` }}
{{- if regexMatch `^!?\s*[-\w./]+$` $text }}
{{- $all = append $all (dict "key" (trimPrefix "!" $text | trim) "operator" (ternary "DoesNotExist" "Exists" (hasPrefix "!" $text))) }}
{{- else if regexMatch $form $text }}
{{- $operator := ternary "NotIn" "In" (has (regexReplaceAll $form $text "${2}${4}") (list "!=" "notin")) }}
{{- $values := regexSplit `\s*,\s*` (regexReplaceAll $form $text "${3}${5}" | trim) -1 }}
{{- $all = append $all (dict "key" (regexReplaceAll $form $text "${1}") "operator" $operator "values" $values) }}
{{- else }}
{{- fail (printf "%q is none of KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY and !KEY" $text) }}
{{- end }}
{{- end }}
{{- dict "matchExpressions" $all | toJson }}
{{- end }}

{{/* Takes the root and a CRD's name, and is not empty if the cluster has that CRD from something other than this release. */}}
{{- define "keelson.isForeign" -}}
{{- $release := (first .).Release }}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (last .) }}
{{- $annotations := .metadata.annotations | default dict }}
{{- if or (ne (get $annotations "meta.helm.sh/release-name") $release.Name) (ne (get $annotations "meta.helm.sh/release-namespace") $release.Namespace) }}true{{ end }}
{{- end }}
{{- end }}
