import type { Findings } from 'keelson'
import { dig, formatPath, isRecord, type Path, unknownField, wrongType } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { type Component, enabledComponents } from './components.ts'
import { PROTOCOLS } from './listener-table.ts'
import { listenersOf, portOf, unknownPortsOf } from './listeners.ts'
import { bySocket, inferPorts, LISTENING, MAX_PORT_NAME_LENGTH, type Port, socketOf } from './ports.ts'
import { statedTelemetryPort, TELEMETRY_PATH, telemetryPort } from './telemetry.ts'
import { CONFIG_SECTIONS } from './text.ts'

const CONFIG = ['spec', 'config']

export function checkConfig(config: CollectorConfig, findings: Findings): void {
  for (const section of Object.keys(config).filter((key) => !CONFIG_SECTIONS.includes(key))) {
    findings.warn(
      [...CONFIG, section],
      `is left out of the collector's file: ${unknownField(section, CONFIG_SECTIONS)}`,
    )
  }
  warnOfNulls(config, findings)
  for (const component of enabledComponents(config, 'receivers', 'exporters', 'extensions'))
    checkListeners(component, findings)
  checkPorts(config, findings)
}

export function checkPort({ name, port }: Port, path: Path, findings: Findings): void {
  if (port < 1 || port > 65535) findings.reject(path, `the port number ${port} is not between 1 and 65535`)
  if (name.length > MAX_PORT_NAME_LENGTH || !/^(?=.*[a-z])[a-z\d]+(-[a-z\d]+)*$/.test(name)) {
    findings.reject(
      path,
      `the port name "${name}" must be 1 to ${MAX_PORT_NAME_LENGTH} lower-case letters, digits and single inner dashes, with at least one letter`,
    )
  }
}

function warnOfNulls(
  { receivers, exporters, processors, connectors, extensions }: CollectorConfig,
  findings: Findings,
): void {
  const nullsIn = (value: unknown, path: Path): Path[] =>
    value === null
      ? [path]
      : isRecord(value)
        ? Object.entries(value).flatMap(([key, item]) => nullsIn(item, [...path, key]))
        : []
  for (const path of nullsIn({ receivers, exporters, processors, connectors, extensions }, [])) {
    findings.warn([...CONFIG, ...path], 'is null, which kubectl and kustomize drop from a patch. Write {} instead')
  }
}

function checkListeners(component: Component, findings: Findings): void {
  const { section, type, settings, path } = component
  const known = Object.keys((section === 'receivers' && PROTOCOLS.get(type)) || {})
  const protocols = dig(settings, 'protocols')
  for (const name of known.length > 0 && isRecord(protocols) ? Object.keys(protocols) : []) {
    if (!known.includes(name))
      findings.reject([...path, 'protocols', name], `${type} has no such protocol: use ${known.join(', ')}`)
  }
  for (const listener of listenersOf(component)) {
    const endpoint = dig(settings, ...listener.at, 'endpoint') ?? ''
    if (listener.defaultPort && typeof endpoint !== 'string') {
      findings.reject([...path, ...listener.at, 'endpoint'], wrongType('an address such as 0.0.0.0:4317', endpoint))
    }
    const isLacking = portOf(component, listener) === undefined && unknownPortsOf(component) === 0
    if (listener.required && settings !== null && isLacking) {
      const message = `${type} has no default port, so it needs a listen_address such as 0.0.0.0:54525`
      findings.reject([...path, ...listener.at], message)
    }
  }
}

function checkPorts(config: CollectorConfig, findings: Findings): void {
  const stated = statedTelemetryPort(config)
  const telemetry = {
    name: 'metrics',
    port: telemetryPort(config),
    protocol: 'TCP' as const,
    path: [...TELEMETRY_PATH, stated.from],
  }
  if (stated.from === 'readers' && Number.isNaN(Number(stated.port ?? 0))) {
    findings.warn(telemetry.path, `the port is not a number, so the monitoring Service assumes ${telemetry.port}`)
  }
  const ports = [telemetry, ...inferPorts(config, ...LISTENING)]
  const firstOn = bySocket(ports)
  for (const port of ports) {
    checkPort(port, port.path, findings)
    const first = firstOn.get(socketOf(port))
    if (first && first !== port)
      findings.warn(port.path, `port ${socketOf(port)} is also that of ${formatPath(first.path.slice(CONFIG.length))}`)
  }
}
