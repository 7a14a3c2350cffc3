apiVersion: v2
name: dapr
version: 1.0.0
description: Has one of each thing that makes the real chart hard to apply. It is not Dapr.
