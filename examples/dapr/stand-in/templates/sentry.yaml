apiVersion: v1
kind: ServiceAccount
metadata:
  name: stand-in-sentry
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stand-in-sentry
rules:
  - {apiGroups: [stand-in.keelson.dev], resources: [settings], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stand-in-sentry
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stand-in-sentry}
subjects:
  - {kind: ServiceAccount, name: stand-in-sentry, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stand-in-sentry
spec:
  replicas: {{ ternary 3 1 .Values.global.ha.enabled }}
  selector:
    matchLabels: {app: stand-in-sentry}
  template:
    metadata:
      labels: {app: stand-in-sentry}
    spec:
      serviceAccountName: stand-in-sentry
      containers:
        - {name: sentry, image: {{ .Values.image | quote }}}
