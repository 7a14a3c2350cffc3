import type { Findings } from 'keelson'
import { repeatedValues } from 'keelson/advanced'
import { unknownField } from 'keelson/kube'
import type { BridgeSpec, OpAMPBridge } from '../api/bridge.ts'
import { socketOf } from '../config/ports.ts'
import { checkPort } from '../config/validation.ts'
import { SERVICE_PORT } from './children.ts'

/** The agent capabilities of the OpAMP protocol. The bridge skips any other name without a word. */
const CAPABILITIES = [
  'AcceptsOpAMPConnectionSettings',
  'AcceptsOtherConnectionSettings',
  'AcceptsPackages',
  'AcceptsRemoteConfig',
  'AcceptsRestartCommand',
  'ReportsAvailableComponents',
  'ReportsConnectionSettingsStatus',
  'ReportsEffectiveConfig',
  'ReportsHealth',
  'ReportsHeartbeat',
  'ReportsOwnLogs',
  'ReportsOwnMetrics',
  'ReportsOwnTraces',
  'ReportsPackageStatuses',
  'ReportsRemoteConfig',
  'ReportsStatus',
]

/** No message quotes a URL or a header, either of which may contain a password. */
export function validateBridge({ spec }: OpAMPBridge, findings: Findings): void {
  checkConnection(spec, findings)
  checkPorts(spec, findings)
  if ((spec.replicas ?? 0) < 0) findings.reject(['spec', 'replicas'], 'must be at least 0')
  for (const name of Object.keys(spec.capabilities ?? {})) {
    if (!CAPABILITIES.includes(name)) findings.warn(['spec', 'capabilities', name], unknownField(name, CAPABILITIES))
  }
}

function checkConnection({ endpoint, tls, proxy }: BridgeSpec, findings: Findings): void {
  if (!endpoint.trim()) findings.reject(['spec', 'endpoint'], 'must name the OpAMP server')
  // The bridge expands variables, so what starts with one may be anything.
  else if (!/^\s*((wss?|https?):\/\/|\$)/i.test(endpoint))
    findings.warn(['spec', 'endpoint'], 'should start with ws://, wss://, http:// or https://')
  if (tls?.insecure && tls.insecure_skip_verify)
    findings.reject(['spec', 'tls'], 'takes insecure or insecure_skip_verify, not both')

  if (Object.keys(proxy?.headers ?? {}).length === 0) return
  const url = proxy?.url?.trim()
  if (!url) findings.reject(['spec', 'proxy', 'url'], 'is required when there are headers')
  else if (/^socks5h?:/i.test(url))
    findings.reject(['spec', 'proxy', 'headers'], 'cannot be sent to a SOCKS proxy. Put its credentials in the url')
}

function checkPorts({ ports = [] }: BridgeSpec, findings: Findings): void {
  const all = [...ports, { ...SERVICE_PORT, protocol: 'TCP' as const }]
  const [names, sockets] = [repeatedValues(all.map(({ name }) => name)), repeatedValues(all.map(socketOf))]
  for (const [index, { name = '', port, protocol }] of ports.entries()) {
    const at = ['spec', 'ports', index]
    checkPort({ name, port, protocol }, at, findings)
    if (names.has(name) || sockets.has(socketOf({ port, protocol })))
      findings.reject(at, 'the Service has another port with this name or number')
  }
}
