import type { RenderContext } from 'keelson'
import { Deployment, type KubeObject, make, matchesSelector, Secret, Service, ServiceAccount } from 'keelson/kube'
import type { Tenants } from '../../api/tenants.ts'
import { GATEWAY, PORTS } from '../components.ts'
import { combine, type PodPart, rollOn } from '../pod-parts.ts'
import { accountOf, type PodSecurity, podTemplate } from '../pod-template.ts'
import type { Stack } from '../stack.ts'
import type { Certificates } from '../tls/certificates.ts'
import { type GatewayInputs, gatewayContainers } from './containers.ts'
import { ingressOrRoute } from './ingress.ts'
import { redirectAnnotations } from './openshift.ts'
import { tenantFiles } from './tenants.ts'
import { type GatewayTls, readGatewayTls } from './tls.ts'
import { checkTenants } from './validation.ts'

export interface Gateway {
  tenants: Tenants
  tls?: GatewayTls
  files: KubeObject[]
  pod: PodPart
}

type Inputs = Gateway & GatewayInputs & { security: PodSecurity }

export async function readGateway(
  stack: Stack,
  tenants: Tenants,
  certificates: Certificates,
  context: RenderContext,
): Promise<Gateway> {
  checkTenants(tenants)
  const tls = stack.gates.httpEncryption ? await readGatewayTls(stack, tenants, certificates, context) : undefined
  const files = tenants.mode === 'passthrough' ? undefined : await tenantFiles(stack, tenants, context)
  return { tenants, tls, files: files?.children ?? [], pod: combine(rollOn('config-hash', ''), files?.pod, tls?.pod) }
}

export function tokenSecretName(stack: Stack): string {
  return stack.child(GATEWAY, 'token')
}

export async function gatewayChildren(
  stack: Stack,
  inputs: Inputs,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  const name = stack.child(GATEWAY)
  const annotations = stack.hasOpenShiftTenants ? redirectAnnotations(stack) : undefined
  return [
    ...inputs.files,
    make(ServiceAccount, { ...stack.metadata(GATEWAY), annotations }, { automountServiceAccountToken: true }),
    // The control plane fills in the data, with which monitors sign in to the gateway.
    make(
      Secret,
      { ...stack.metadata(GATEWAY, 'token'), annotations: { 'kubernetes.io/service-account.name': name } },
      { type: 'kubernetes.io/service-account-token' },
    ),
    await deployment(stack, inputs, context),
    service(stack),
    ingressOrRoute(stack, inputs, context),
  ]
}

async function deployment(stack: Stack, inputs: Inputs, context: RenderContext): Promise<KubeObject> {
  const name = stack.child(GATEWAY)
  const labels = stack.labels(GATEWAY)
  const live = (await context.current(Deployment, name))?.spec
  const template = podTemplate(stack, GATEWAY, {
    name,
    labels,
    part: inputs.pod,
    security: inputs.security,
    spec: {
      serviceAccountName: accountOf(stack, GATEWAY, live?.template),
      containers: gatewayContainers(stack, inputs, inputs.pod),
    },
  })
  // In a zoned stack the Go operator's selector also has the zone label, and a new selector would replace the Deployment.
  const selector =
    live && matchesSelector(live.selector, template.metadata?.labels) ? live.selector : { matchLabels: labels }
  return make(Deployment, stack.metadata(GATEWAY), {
    spec: { replicas: stack.replicas(GATEWAY), selector, strategy: { type: 'RollingUpdate' }, template },
  })
}

function service(stack: Stack): KubeObject {
  const metadata = stack.metadata(GATEWAY, 'http')
  const issued = stack.gates.openshift.servingCertsService && !stack.tenants?.gateway?.tls
  const ports = [
    { name: 'public', port: PORTS.gateway },
    { name: 'metrics', port: PORTS.gatewayMetrics },
    ...(stack.hasOpenShiftTenants ? [{ name: 'opa-metrics', port: PORTS.opaMetrics }] : []),
  ]
  const annotations = issued ? { 'service.beta.openshift.io/serving-cert-secret-name': metadata.name } : undefined
  return make(Service, { ...metadata, annotations }, { spec: { selector: stack.labels(GATEWAY), ports } })
}
