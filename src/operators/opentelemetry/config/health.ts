/** The probe that a collector's health check extension can answer. */
import { dig } from 'keelson/kube'
import type { IProbe } from 'kubernetes-models/v1'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { type Component, enabledComponents } from './components.ts'
import type { Listener } from './listener-table.ts'
import { isHealthCheck, isOnLoopback, listenersOf, portOf, unknownPortsOf } from './listeners.ts'
import { textAt } from './lookup.ts'

export function healthChecks({ config }: CollectorSpec): Component[] {
  return enabledComponents(config, 'extensions').filter((one) => isHealthCheck(one) && one.settings !== undefined)
}

/** From the first listener that the kubelet can reach, of the first health check by id. */
export function healthProbe(spec: CollectorSpec): IProbe | undefined {
  return healthChecks(spec)
    .filter((check) => unknownPortsOf(check) === 0)
    .flatMap((check) => listenersOf(check).flatMap((listener) => probeOf(check, listener, spec) ?? []))[0]
}

function probeOf(check: Component, listener: Listener, { hostNetwork, mode }: CollectorSpec): IProbe | undefined {
  const [settings, port] = [dig(check.settings, ...listener.at), portOf(check, listener) ?? 0]
  const [protocol] = listener.at
  // The kubelet calls the pod's address, unless it shares the pod's loopback.
  const host = isOnLoopback(check, listener) ? '127.0.0.1' : undefined
  if (host && (!hostNetwork || mode === 'sidecar')) return undefined
  const hasTls = Boolean(dig(settings, 'tls', 'cert_file') ?? dig(settings, 'tls', 'cert_pem'))
  // It has no credentials, and its gRPC client has neither TLS nor a host.
  const isClosed = Boolean(dig(settings, 'auth') ?? dig(settings, 'tls', 'client_ca_file'))
  if (isClosed || dig(settings, 'status', 'enabled') === false || (protocol === 'grpc' && (hasTls || host)))
    return { tcpSocket: { host, port } }
  if (protocol === 'grpc') return { grpc: { port } }
  const path = protocol ? textAt(settings, 'status', 'path') || '/status' : textAt(settings, 'path') || '/'
  return path.includes('${')
    ? { tcpSocket: { host, port } }
    : { httpGet: { host, path, port, scheme: hasTls ? 'HTTPS' : undefined } }
}
