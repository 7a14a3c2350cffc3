apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topics.chart.test.keelson.dev
  creationTimestamp: null
spec:
  group: chart.test.keelson.dev
  scope: Namespaced
  names: { kind: Topic, plural: topics }
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: { namespace: replaceme, name: converter }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
status:
  storedVersions: []
