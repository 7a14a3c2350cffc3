import type { RenderContext } from 'keelson'
import { withPolicy } from 'keelson'
import { HTTPRoute, Ingress, type Kind, type KubeObject, make, Route, strategicMerge } from 'keelson/kube'
import type { IIngressSpec } from 'kubernetes-models/networking.k8s.io/v1'
import type { GrafanaSpec } from '../api/grafana.ts'
import { type Blueprint, childMetadata } from './blueprint.ts'
import { httpPort } from './server.ts'

export interface IngressKind {
  field: 'route' | 'httpRoute' | 'ingress'
  kind: Kind
  defaults(service: string, port: number): object
}

/** The ways into a Grafana from outside the cluster, in the order of preference. */
const INGRESS_KINDS: IngressKind[] = [
  {
    field: 'route',
    kind: Route,
    defaults: (name, targetPort) => ({
      to: { kind: 'Service', name },
      port: { targetPort },
      tls: { termination: 'edge' },
      wildcardPolicy: 'None',
    }),
  },
  {
    field: 'httpRoute',
    kind: HTTPRoute,
    defaults: (name, port) => ({
      rules: [{ matches: [{ path: { type: 'PathPrefix', value: '/' } }], backendRefs: [{ name, port }] }],
    }),
  },
  {
    field: 'ingress',
    kind: Ingress,
    defaults: (name, number): IIngressSpec => ({
      rules: [
        { http: { paths: [{ path: '/', pathType: 'Prefix', backend: { service: { name, port: { number } } } }] } },
      ],
    }),
  },
]

export function configuredIngresses(spec: GrafanaSpec): IngressKind[] {
  return INGRESS_KINDS.filter(({ field }) => (field === 'route' ? spec.route?.spec : spec[field]))
}

/** The first configured one whose kind the cluster has. Another that exists already stays until its field goes. */
export function ingresses(blueprint: Blueprint, context: RenderContext): KubeObject[] {
  const configured = configuredIngresses(blueprint.spec)
  const isServed = ({ kind }: IngressKind): boolean => context.serves(kind, kind !== Route)
  const chosen = configured.find(isServed) ?? configured[0]
  if (!chosen) return []
  const others = configured.filter((candidate) => candidate !== chosen)
  for (const other of others) {
    const cause = isServed(other) ? `${chosen.field} is set too` : `the cluster has no ${other.kind.kind}`
    context.warn(['spec', other.field], `has no effect, since ${cause}`)
  }
  const override = blueprint.spec[chosen.field]
  const spec = strategicMerge(chosen.defaults(blueprint.names.service, httpPort(blueprint.spec)), override?.spec)
  if (chosen.kind === Ingress) checkBackends(spec, blueprint, context)
  return [
    make(chosen.kind, childMetadata(blueprint, chosen.field, override?.metadata), { spec }),
    ...others.flatMap(({ kind }) => context.existing(kind)).map((child) => withPolicy(child, { apply: 'skip' })),
  ]
}

/** An override's rules take the place of ours, and with them of our backend. */
function checkBackends(
  { rules = [], defaultBackend }: IIngressSpec,
  { names, spec }: Blueprint,
  { warn }: RenderContext,
): void {
  const say = (message: string): void => warn(['spec', 'ingress'], message, 'NoBackend')
  const ours = `Grafana is at the Service ${names.service}, port ${httpPort(spec)}`
  const backends = [...rules.flatMap(({ http }) => http?.paths ?? []).map(({ backend }) => backend), defaultBackend]
  const bare = defaultBackend ? undefined : rules.find(({ http }) => !http?.paths?.length)
  if (bare) say(`its rule for ${bare.host ?? 'every host'} has no backend. ${ours}`)
  else if (!backends.some((backend) => backend?.service?.name === names.service))
    say(`none of its backends is Grafana's own Service. ${ours}`)
}
