import { compareText, type Path } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { enabledComponents } from './components.ts'
import { listenersOf, portOf, protocolOf } from './listeners.ts'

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

export const LISTENING = ['receivers', 'processors', 'exporters', 'extensions'] as const
export type Section = (typeof LISTENING)[number]

export const MAX_PORT_NAME_LENGTH = 15

/** The ports that the enabled components of these sections open, by name. */
export function inferPorts(config: CollectorConfig, ...sections: Section[]): InferredPort[] {
  const ports = enabledComponents(config, ...sections).flatMap((component) =>
    listenersOf(component).flatMap((listener): InferredPort[] => {
      const { at, suffix, appProtocol } = listener
      const [port, protocol] = [portOf(component, listener), protocolOf(component, listener)]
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

/** The same for two ports that cannot both be open. */
export function socketOf({ port, protocol }: Pick<Port, 'port' | 'protocol'>): string {
  return `${port}/${protocol}`
}

/** The first port on each socket, in the order given. */
export function bySocket<P extends Port>(ports: P[]): Map<string, P> {
  const first = new Map<string, P>()
  for (const port of ports) if (!first.has(socketOf(port))) first.set(socketOf(port), port)
  return first
}

/** Earlier ports win. A later one on the same socket is dropped, and one with the same name is named for its number. */
export function withoutClashes<P extends Port>(ports: P[]): P[] {
  const [kept, names] = [new Map<string, P>(), new Set<string>()]
  for (const port of ports) {
    const name = [port.name, `port-${port.port}`, ...(port.protocol === 'UDP' ? [`port-${port.port}-udp`] : [])].find(
      (candidate) => !names.has(candidate),
    )
    if (name === undefined || kept.has(socketOf(port))) continue
    kept.set(socketOf(port), { ...port, name })
    names.add(name)
  }
  return [...kept.values()]
}
