apiVersion: v2
name: dapr
version: 1.0.0
description: Has what a fault could lose, and can be installed in many namespaces at once. It is not Dapr.
