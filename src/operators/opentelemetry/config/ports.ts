import { compareText, type Path } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { enabledComponents, type Section } from './components.ts'
import { listenersOf, portOf } from './listeners.ts'

export interface Port {
  name: string
  port: number
  protocol: 'TCP' | 'UDP' | 'SCTP'
  appProtocol?: string
}

export interface InferredPort extends Port {
  /** The settings that open it. */
  path: Path
}

export const MAX_PORT_NAME_LENGTH = 15

/** The ports that the enabled components of these sections open, by name. */
export function inferPorts(config: CollectorConfig, ...sections: Section[]): InferredPort[] {
  const ports = enabledComponents(config, ...sections).flatMap((component) =>
    listenersOf(component).flatMap((listener): InferredPort[] => {
      const { at, suffix, protocol = 'TCP', appProtocol } = listener
      const port = portOf(component, listener)
      if (port === undefined) return []
      const name = portName(suffix ? `${component.id}-${suffix}` : component.id, port)
      return [{ name, port, protocol, appProtocol, path: [...component.path, ...at] }]
    }),
  )
  return ports.sort(byName)
}

export function byName(a: Port, b: Port): number {
  return compareText(a.name, b.name)
}

function portName(id: string, port: number): string {
  const name = id.replace(/[/_]/g, '-')
  return name.length <= MAX_PORT_NAME_LENGTH && /^[a-z\d]([-.a-z\d]*[a-z\d])?$/i.test(name) ? name : `port-${port}`
}

export function sameSocket(a: Port, b: Port): boolean {
  return a.port === b.port && a.protocol === b.protocol
}

/** Earlier ports win. A later one on the same socket is dropped, and one with the same name is named for its number. */
export function withoutClashes<P extends Port>(ports: P[]): P[] {
  const kept: P[] = []
  for (const port of ports) {
    const name = [port.name, `port-${port.port}`, ...(port.protocol === 'UDP' ? [`port-${port.port}-udp`] : [])].find(
      (candidate) => kept.every((other) => other.name !== candidate),
    )
    if (name !== undefined && !kept.some((other) => sameSocket(other, port))) kept.push({ ...port, name })
  }
  return kept
}
