import { dig, isRecord } from 'keelson/kube'
import { catalogEntry } from './catalog.ts'
import type { Component } from './components.ts'
import { HEALTH_CHECKS, LISTENERS, type Listener } from './listener-table.ts'
import { textAt } from './lookup.ts'

export function isHealthCheck({ section, type }: Component): boolean {
  return section === 'extensions' && ['health_check', 'healthcheckv2'].includes(type)
}

export function listenersOf(component: Component): Listener[] {
  const { settings } = component
  if (settings === undefined) return []
  const open = possibleListeners(component).filter(({ at, ifSet }) => !ifSet || dig(settings, ...at) !== undefined)
  const [first, second] = open
  if (component.type === 'jaeger_query' && first && second && portOf(component, first) === portOf(component, second))
    return [first]
  return open.filter((listener) => !listener.isPrivate || !isOnLoopback(component, listener))
}

function possibleListeners(component: Component): Listener[] {
  const { section, type, settings } = component
  if (isHealthCheck(component)) {
    const byStatus = HEALTH_CHECKS.byStatus.filter(({ at }) => dig(settings, ...at) !== undefined)
    const isByStatus = type === 'health_check' ? byStatus.length > 0 : dig(settings, 'use_v2') === true
    return isByStatus ? byStatus : [{ at: [], ...HEALTH_CHECKS.plain, stored: type === 'health_check' }]
  }
  if (section === 'receivers' && type === 'prometheus')
    return dig(settings, 'api_server', 'enabled') === true ? [{ at: ['api_server', 'server_config'] }] : []
  return LISTENERS[section]?.get(type) ?? (isForeign(component) && isRecord(settings) ? [{ at: [] }] : [])
}

/** A receiver of somebody's own build, which may listen anywhere. */
function isForeign({ section, type }: Component): boolean {
  return section === 'receivers' && !catalogEntry(section, type) && !LISTENERS[section]?.has(type)
}

function addressOf({ settings }: Component, { at, portKey }: Listener): string | undefined {
  const port = portKey && dig(settings, ...at, portKey)
  if (portKey) return port === undefined ? undefined : `:${port}`
  return textAt(settings, ...at, 'endpoint') || textAt(settings, ...at, 'listen_address')
}

/** With no address, a component listens there. */
export function isOnLoopback(component: Component, listener: Listener): boolean {
  return /^(?:localhost|127\.[\d.]+|\[::1\]):/.test(addressOf(component, listener) ?? 'localhost:')
}

export function portOf(component: Component, listener: Listener): number | undefined {
  return portIn(addressOf(component, listener) ?? '') ?? listener.defaultPort
}

export function protocolOf({ settings }: Component, { at, protocol }: Listener): 'TCP' | 'UDP' {
  const transport = /^(tcp|udp)/.exec(textAt(settings, ...at, 'transport') ?? '')?.[1]
  return transport ? (transport === 'udp' ? 'UDP' : 'TCP') : (protocol ?? 'TCP')
}

/** How many of its ports may be any, since a variable, a file or code that we do not know decides. */
export function unknownPortsOf(component: Component): number {
  const { settings } = component
  if (isForeign(component)) return Number(settings !== undefined && portOf(component, { at: [] }) === undefined)
  const isHidden = (listener: Listener): boolean => {
    const address = addressOf(component, listener)
    if (address) return address.includes('${') && !portIn(address) && !isOnLoopback(component, listener)
    const steps = [[], ...listener.at.map((_, index) => listener.at.slice(0, index + 1))]
    return steps.some((keys) => typeof dig(settings, ...keys) === 'string')
  }
  return Math.min(possibleListeners(component).filter(isHidden).length, listenersOf(component).length || 1)
}

/** Variables are never expanded: `${env:POD_IP}:4319` has a port, and `0.0.0.0:${env:PORT}` has none. */
function portIn(address: string): number | undefined {
  const literal = address.replace(/\[[^\]]*\]|\$\{[^}]*\}/g, '')
  return Number(/:(\d+)/.exec(literal)?.[1]) || undefined
}
