global:
  logAsJson: false
  ha:
    enabled: false
image: registry.k8s.io/pause:3.10
