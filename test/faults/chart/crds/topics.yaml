apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topics.NAMESPACE.test.keelson.dev
spec:
  group: NAMESPACE.test.keelson.dev
  scope: Namespaced
  names: { kind: Topic, plural: topics }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
