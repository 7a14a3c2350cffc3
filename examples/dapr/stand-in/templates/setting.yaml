apiVersion: stand-in.keelson.dev/v1
kind: Setting
metadata:
  name: stand-in
spec:
  logAsJson: {{ .Values.global.logAsJson }}
