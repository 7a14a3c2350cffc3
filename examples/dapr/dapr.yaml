apiVersion: v1
kind: Namespace
metadata:
  name: dapr-system
---
apiVersion: operator.dapr.io/v1alpha1
kind: DaprInstance
metadata:
  name: dapr-instance
  namespace: dapr-system
spec:
  values:
    global:
      logAsJson: true
