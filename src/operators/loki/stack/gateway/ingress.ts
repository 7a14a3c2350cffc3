import type { RenderContext } from 'keelson'
import { Ingress, type KubeObject, make, Route } from 'keelson/kube'
import type { Tenants } from '../../api/tenants.ts'
import { GATEWAY } from '../components.ts'
import type { Stack } from '../stack.ts'
import type { GatewayInputs } from './containers.ts'

export function ingressOrRoute(stack: Stack, inputs: GatewayInputs, context: RenderContext): KubeObject | undefined {
  const { tenants } = inputs
  if (tenants.disableIngress) return undefined
  return !tenants.ingress && usesRoute(stack, context) ? route(stack, inputs) : ingress(stack, tenants)
}

function usesRoute(stack: Stack, context: RenderContext): boolean {
  const { lokiExpose } = stack.settings
  if (lokiExpose !== 'auto') return lokiExpose === 'route'
  return context.serves(Route, stack.usesOpenShift)
}

function ingress(stack: Stack, tenants: Tenants): KubeObject {
  const { host, ingressClassName, tls, annotations } = tenants.ingress ?? {}
  const backend = { service: { name: stack.child(GATEWAY, 'http'), port: { name: 'public' } } }
  const spec = {
    ingressClassName,
    // A default backend would take other hosts' requests too. Without one, signing in needs paths beside the API's.
    defaultBackend: host ? undefined : backend,
    rules: [{ host, http: { paths: [{ path: host ? '/' : '/api/logs/v1', pathType: 'Prefix' as const, backend }] } }],
    tls: tls && [{ hosts: host ? [host] : undefined, secretName: tls.secretName }],
  }
  return make(Ingress, { name: stack.name, labels: stack.labels(GATEWAY), annotations }, { spec })
}

function route(stack: Stack, { tenants, tls, timeouts }: GatewayInputs): KubeObject {
  // The router can neither pass a client's certificate on, nor verify a certificate that OpenShift has not issued.
  const endToEnd =
    tenants.mode === 'passthrough' ||
    tenants.gateway?.tls ||
    stack.issuesGatewayCertificate ||
    tenants.authentication?.some(({ mTLS }) => mTLS)
  const annotations = { 'haproxy.router.openshift.io/timeout': `${timeouts.routeSeconds}s` }
  const spec = {
    to: { kind: 'Service', name: stack.child(GATEWAY, 'http'), weight: 100 },
    port: { targetPort: 'public' },
    tls: { termination: tls ? (endToEnd ? 'passthrough' : 'reencrypt') : 'edge' },
    wildcardPolicy: 'None',
  }
  return make(Route, { name: stack.name, labels: stack.labels(GATEWAY), annotations }, { spec })
}
