import type { GrafanaSpec } from '../api/grafana.ts'

export const HTTP_PORT_NAME = 'grafana-http'
export const ALERT_PORT = { name: 'grafana-alert', number: 9094 }

export const PATHS = {
  data: '/var/lib/grafana',
  logs: '/var/log/grafana',
  plugins: '/var/lib/grafana/plugins',
  provisioning: '/etc/grafana/provisioning/',
}

/** A value such as `$PORT` is Grafana's to expand, and we can only assume that it is the default. */
export function httpPort({ config }: GrafanaSpec): number {
  const port = config?.server?.http_port?.trim() ?? ''
  return /^\d+$/.test(port) ? Number(port) : 3000
}

export function scheme({ config }: GrafanaSpec): 'http' | 'https' {
  return ['https', 'h2'].includes(config?.server?.protocol?.trim() ?? '') ? 'https' : 'http'
}
