import { type KubeObject, make, ServiceMonitor } from 'keelson/kube'
import type { ValueReference } from '../api/tenants.ts'
import { DEFAULT_CA_KEY } from './ca.ts'
import { type Component, GATEWAY } from './components.ts'
import { tokenSecretName } from './gateway/gateway.ts'
import type { GatewayTls } from './gateway/tls.ts'
import type { Stack } from './stack.ts'
import { caBundleName } from './tls/certificates.ts'

export function serviceMonitors(stack: Stack, gatewayTls: GatewayTls | undefined): KubeObject[] {
  return stack.components.map((component) => {
    const ports = ['metrics', ...(component === GATEWAY && stack.hasOpenShiftTenants ? ['opa-metrics'] : [])]
    // Metrics share their port's encryption, so the gate serviceMonitorTlsEndpoints has nothing left to decide.
    const access = !stack.gates.httpEncryption
      ? { scheme: 'http' }
      : component === GATEWAY
        ? gatewayAccess(stack, gatewayTls)
        : lokiAccess(stack, component)
    const spec = {
      jobLabel: 'loki.grafana.com/component',
      serviceDiscoveryRole: 'EndpointSlice',
      namespaceSelector: { matchNames: [stack.namespace] },
      selector: { matchLabels: stack.labels(component) },
      endpoints: ports.map((port) => ({ port, path: '/metrics', ...access })),
    }
    return make(ServiceMonitor, stack.metadata(component, 'monitor'), { spec })
  })
}

function source({ key, secretName, configMapName }: ValueReference): object {
  return secretName ? { secret: { name: secretName, key } } : { configMap: { name: configMapName, key } }
}

/** Prometheus presents the component's own certificate. */
function lokiAccess(stack: Stack, component: Component): object {
  const secretName = stack.child(component, 'http')
  const tlsConfig = {
    serverName: stack.host(component, 'http'),
    ca: source({ configMapName: caBundleName(stack), key: DEFAULT_CA_KEY }),
    cert: source({ secretName, key: 'tls.crt' }),
    keySecret: { name: secretName, key: 'tls.key' },
  }
  return { scheme: 'https', tlsConfig }
}

function gatewayAccess(stack: Stack, tls: GatewayTls | undefined): object {
  return {
    scheme: 'https',
    authorization: { type: 'Bearer', credentials: { name: tokenSecretName(stack), key: 'token' } },
    tlsConfig: { serverName: stack.host(GATEWAY, 'http'), ca: tls?.serverCa && source(tls.serverCa) },
  }
}
