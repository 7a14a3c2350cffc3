{{- $catalogue := include "keelson.catalogue" . | fromJson }}
{{- $in := include "keelson.inputs" . | fromJson }}
{{- $name := .Release.Name }}
{{- $scope := ternary "everyNamespace" "listedNamespaces" (empty .Values.watch.namespaces) }}
{{- $roles := list (dict "kind" "ClusterRole" "part" "cluster" "where" (dict "name" $name)) }}
{{- range uniq .Values.watch.namespaces }}
{{- $roles = append $roles (dict "kind" "Role" "part" "watched" "where" (dict "name" $name "namespace" .)) }}
{{- end }}
{{- $roles = append $roles (dict "kind" "Role" "part" "home" "where" (dict "name" (print $name ":home") "namespace" .Release.Namespace)) }}
{{- range $role := $roles }}
{{- $rules := list }}
{{- range include "keelson.operators" $ | splitList "," }}
{{- $rules = concat $rules (index $catalogue.operators . $scope $role.part) }}
{{- if and (eq $role.part "cluster") (not (has "--no-takeover" $.Values.runFlags)) }}
{{- $rules = concat $rules (index $catalogue.operators . $scope "takeover") }}
{{- $prefix := printf "--old-lease=%s=" . }}
{{- range $.Values.runFlags }}
{{- if hasPrefix $prefix . }}
{{- $rules = append $rules (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "resourceNames" (list (trimPrefix $prefix .)) "verbs" (list "get" "list" "watch" "patch")) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $metadata := merge (dict "labels" $in.labels) $role.where }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
metadata: {{ toJson $metadata }}
rules:
  {{- uniq $rules | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role.kind }}, name: {{ quote $role.where.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $in.account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}

{{- $users := list }}
{{- range splitList "," $in.operatorNames }}{{ $users = concat $users (index $catalogue.operators . "users") }}{{ end }}
{{- if and $users .Values.aggregatedRoles (not (has "--trust-authors" .Values.runFlags)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:edit
  labels: {{ merge (dict "rbac.authorization.k8s.io/aggregate-to-admin" "true" "rbac.authorization.k8s.io/aggregate-to-edit" "true") $in.labels | toJson }}
rules:
  {{- toYaml $users | nindent 2 }}
{{- end }}
