import type { RenderContext } from 'keelson'
import { repeatedValues } from 'keelson/advanced'
import { type KubeObject, make, SERVICE_SPEC, Service, ServiceAccount, strategicMerge } from 'keelson/kube'
import type { IServiceSpec } from 'kubernetes-models/v1'
import { assertValidOverride, type Blueprint, childMetadata } from './blueprint.ts'
import { ALERT_PORT, HTTP_PORT_NAME, httpPort } from './server.ts'

export function service(blueprint: Blueprint): KubeObject {
  const override = blueprint.spec.service
  const port = httpPort(blueprint.spec)
  const base: IServiceSpec = {
    type: 'ClusterIP',
    selector: blueprint.selector,
    ports: [{ name: 'grafana', protocol: 'TCP', port, targetPort: HTTP_PORT_NAME }],
  }
  const spec = strategicMerge(base, override?.spec, SERVICE_SPEC)
  const ports = spec.ports ?? []
  const shared = repeatedValues(ports.map(({ name }) => name))
  const clashing = ports.filter((one) => one.port !== port && (!one.name || shared.has(one.name)))
  assertValidOverride(
    Service.kind,
    clashing.map((added) => ({
      path: ['spec', 'service'],
      message: `port ${added.port} needs a name of its own, since it is added beside port ${port}`,
    })),
  )
  return make(Service, childMetadata(blueprint, 'service', override?.metadata), { spec })
}

/** Headless, so that the replicas of a highly available Grafana find each other. */
export function alertingService(blueprint: Blueprint): KubeObject {
  const { name, number } = ALERT_PORT
  return make(Service, childMetadata(blueprint, 'alerting'), {
    spec: {
      type: 'ClusterIP',
      clusterIP: 'None',
      selector: blueprint.selector,
      ports: [{ name, protocol: 'TCP', port: number, targetPort: number }],
    },
  })
}

export async function serviceAccount(blueprint: Blueprint, context: RenderContext): Promise<KubeObject> {
  const { metadata, imagePullSecrets: asked = [], ...fields } = blueprint.spec.serviceAccount ?? {}
  const { account } = blueprint.names
  const live = asked.length > 0 ? await context.current(ServiceAccount, account) : undefined
  // The list is written whole, and OpenShift puts its own entry back each time that it is left out.
  const injected = (live?.imagePullSecrets ?? []).filter(
    ({ name }) => name?.startsWith(`${account}-dockercfg-`) && !asked.some((secret) => secret.name === name),
  )
  const imagePullSecrets = asked.length > 0 ? [...asked, ...injected] : undefined
  return make(ServiceAccount, childMetadata(blueprint, 'account', metadata), { ...fields, imagePullSecrets })
}
