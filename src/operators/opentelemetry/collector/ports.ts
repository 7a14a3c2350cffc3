import type { CollectorSpec } from '../api/collector-spec.ts'
import type { Section } from '../config/components.ts'
import { byName, inferPorts, type Port, withoutClashes } from '../config/ports.ts'
import { telemetryPort } from '../config/telemetry.ts'

export interface CollectorPort extends Port {
  targetPort?: number | string
  nodePort?: number
  hostPort?: number
}

export function declaredPorts({ ports = [] }: CollectorSpec): CollectorPort[] {
  return ports.map(({ name = '', ...port }) => ({ name, ...port }))
}

export function inferredPorts({ config }: CollectorSpec, ...sections: Section[]): CollectorPort[] {
  return inferPorts(config, ...sections).map(({ path: _, ...port }) => ({ ...port, targetPort: port.port }))
}

/** `spec.ports` first, then what the config opens. */
export function exposedPorts(spec: CollectorSpec, ...sections: Section[]): CollectorPort[] {
  return withoutClashes([...declaredPorts(spec), ...inferredPorts(spec, ...sections)])
}

export function containerPorts(spec: CollectorSpec): CollectorPort[] {
  const metrics: CollectorPort = { name: 'metrics', port: telemetryPort(spec.config), protocol: 'TCP' }
  return withoutClashes([...exposedPorts(spec, 'receivers', 'exporters', 'extensions'), metrics]).sort(byName)
}
