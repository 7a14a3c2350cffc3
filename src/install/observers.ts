/** What lets others look at the operator: Prometheus, Grafana, and the `why` command. */
import { dig } from '../kube/json.ts'
import { ClusterRole, ConfigMap, make, Role, RoleBinding, ServiceMonitor } from '../kube/kinds.ts'
import type { KubeObject } from '../kube/objects.ts'
import { METRICS_PATH } from '../runtime/metrics/callers.ts'
import { proxyNameOf } from '../runtime/trace/route.ts'
import { webhooksName } from '../runtime/webhooks/paths.ts'
import { keyOf, metadataOf } from './deployment.ts'
import type { Shipped } from './plan.ts'
import { input, when } from './template.ts'

const RBAC = 'rbac.authorization.k8s.io'

export function observers(program: Shipped): KubeObject[] {
  const shipped = Object.entries(program.monitoring ?? {}).flatMap(([operator, objects]) =>
    objects.flatMap((object) => {
      const described = describing(object, program)
      return described ? [operator === 'all' ? described : when(`on.${keyOf(operator)}`, described)] : []
    }),
  )
  return [
    ...accessRoles().map((role) => when('metrics.secure', role)),
    when('monitoring.enabled', monitor()),
    ...shipped,
  ]
}

/** Anybody may ask `why`, since the operator answers only a caller who has read the resource. The proxy passes no token on. */
function accessRoles(): KubeObject[] {
  const why = metadataOf(':why')
  const reaching = {
    apiGroups: [''],
    resources: ['services/proxy'],
    resourceNames: [proxyNameOf(input('name'))],
    verbs: ['get'],
  }
  return [
    make(
      ClusterRole,
      { ...metadataOf(':metrics-reader'), namespace: undefined },
      { rules: [{ nonResourceURLs: [METRICS_PATH], verbs: ['get'] }] },
    ),
    make(Role, why, { rules: [reaching] }),
    make(RoleBinding, why, {
      roleRef: { apiGroup: RBAC, kind: Role.kind, name: why.name },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: 'system:authenticated' }],
    }),
  ]
}

function monitor(): KubeObject {
  const verified = {
    serverName: `${input('name')}.${input('namespace')}.svc`,
    ca: { secret: { name: webhooksName(input('name')), key: 'ca.crt' } },
  }
  const endpoint = {
    port: 'metrics',
    // The readiness gauge has the namespace of its resource.
    honorLabels: true,
    scheme: when('metrics.secure', 'https'),
    bearerTokenFile: when('metrics.secure', '/var/run/secrets/kubernetes.io/serviceaccount/token'),
    tlsConfig: when('metrics.secure', when<object>('hasWebhooks', verified, { insecureSkipVerify: true })),
  }
  const spec = {
    jobLabel: 'app.kubernetes.io/name',
    selector: { matchLabels: input('selector') },
    endpoints: [endpoint],
  }
  return make(ServiceMonitor, { ...metadataOf(), labels: input('monitorLabels') }, { spec })
}

function describing(object: KubeObject, program: Shipped): KubeObject | undefined {
  const suffix = object.metadata.name.slice(program.name.length)
  if (object.kind === ServiceMonitor.kind) return undefined
  if (object.kind !== 'GrafanaDashboard')
    return when('monitoring.enabled', {
      ...object,
      metadata: { ...metadataOf(suffix), labels: input('monitorLabels') },
    })
  // Helm cannot install a resource together with its CRD.
  const data = { [`${object.metadata.name}.json`]: String(dig(object, 'spec', 'json')) }
  return when(
    'monitoring.dashboards',
    make(ConfigMap, { ...metadataOf(`${suffix}-dashboard`), labels: input('dashboardLabels') }, { data }),
  )
}
