/** With the value `true`, a Grafana's PersistentVolumeClaim outlives it, and so does the password that its database knows. */
export const KEEP_DATA_ANNOTATION = 'grafana.keelson.dev/keep-data'
