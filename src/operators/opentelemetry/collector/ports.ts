import type { CollectorSpec } from '../api/collector-spec.ts'
import { enabledComponents } from '../config/components.ts'
import { unknownPortsOf } from '../config/listeners.ts'
import { byName, inferPorts, LISTENING, type Port, type Section, withoutClashes } from '../config/ports.ts'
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
  return withoutClashes([...exposedPorts(spec, ...LISTENING), metrics]).sort(byName)
}

/** The ids of the components that may listen on a port which neither the config nor `spec.ports` tells of. */
export function withUnknownPorts(spec: CollectorSpec): string[] {
  const unknown = enabledComponents(spec.config, ...LISTENING).flatMap((component) =>
    Array.from({ length: unknownPortsOf(component) }, () => component.id),
  )
  return unknown.length > declaredPorts(spec).length ? [...new Set(unknown)] : []
}
