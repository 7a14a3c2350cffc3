- name: my-operator
  serves: collectors # or lokistacks, dashboards or pods. Without this, it counts only towards idle memory
  command: [/path/to/my-operator, "--metrics-addr=127.0.0.1:0"]
  env: { ENABLE_WEBHOOKS: "false" }
  manifests: [/path/to/crds] # files or folders, installed in place of Keelson's CRDs
