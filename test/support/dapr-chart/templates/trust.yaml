{{- $made := randAlphaNum 24 | b64enc }}
{{- if not .Values.noSentry }}
apiVersion: v1
kind: Secret
metadata:
  name: dapr-trust-bundle
data:
  {{- with .Values.dapr_sentry.tls.root.certPEM }}
  ca.crt: {{ b64enc . }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dapr-trust-bundle
{{- end }}
{{- if .Values.generate }}
---
apiVersion: v1
kind: Secret
metadata:
  name: made-up
data:
  key: {{ $made }}
  level: {{ b64enc .Values.logLevel }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: injector
webhooks:
  - name: injector.chart.test.keelson.dev
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: injector}
      {{- if .Values.generate }}
      caBundle: {{ $made }}
      {{- end }}
