apiVersion: v2
name: dapr-stand-in
version: 0.1.0
description: A stand-in for Dapr's chart, for trying a DaprInstance offline. It has a similar shape, and it is not Dapr.
