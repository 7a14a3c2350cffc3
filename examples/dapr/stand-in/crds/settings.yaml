apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: settings.stand-in.keelson.dev
spec:
  group: stand-in.keelson.dev
  scope: Namespaced
  names: { kind: Setting, plural: settings }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                logAsJson: { type: boolean }
