/** Under the Go operator's names and labels, so that its alerts and dashboards go on working after a takeover. */
import type { ResourceGauge } from 'keelson/advanced'
import type { LokiStack } from '../api/lokistack.ts'
import { ALWAYS_RUNNING, GATEWAY, RULER } from './components.ts'
import { MIB } from './config/sizing.ts'
import type { Stack } from './stack.ts'

type Gauge = ResourceGauge<LokiStack>
type Series = ReturnType<Gauge['series']>

const MAIN_CONDITIONS = ['Ready', 'Pending', 'Failed', 'Degraded']

export function stackGauges(stackOf: (resource: LokiStack) => Stack): Gauge[] {
  const gauges: Gauge[] = [
    {
      name: 'lokistack_info',
      help: 'Always 1. The labels describe a LokiStack.',
      labelNames: ['object_storage_type', 'credential_mode', 'schema_version', 'tenancy_mode'],
      series({ spec, status }) {
        const labels = {
          object_storage_type: spec.storage.secret.type,
          credential_mode: status?.storage?.credentialMode ?? '',
          schema_version: status?.storage?.schemas?.at(-1)?.version ?? '',
          tenancy_mode: spec.tenants?.mode ?? '',
        }
        return [[labels, 1]]
      },
    },
    {
      name: 'lokistack_status_condition',
      help: "1 if a LokiStack's condition has this status, else 0.",
      labelNames: ['condition', 'reason', 'status'],
      series: conditionSeries,
    },
    {
      name: 'lokistack_component_replicas',
      help: 'How many pods the spec and the size give a component, whether or not it is turned on.',
      labelNames: ['component'],
      series(resource) {
        const stack = stackOf(resource)
        const components = new Set([...ALWAYS_RUNNING, RULER, GATEWAY, ...stack.components])
        return [...components].map((component) => [{ component: component.name }, stack.replicas(component)])
      },
    },
    {
      name: 'lokistack_global_ingestion_rate_limit_bytes',
      help: 'The bytes a second that a tenant without a limit of its own may write.',
      labelNames: [],
      series(resource) {
        const { spec, size } = stackOf(resource)
        return [[{}, (spec.limits?.global?.ingestion?.ingestionRate || size.ingestion.ingestionRate) * MIB]]
      },
    },
  ]
  return gauges.map(withStackLabels)
}

function withStackLabels(gauge: Gauge): Gauge {
  return {
    ...gauge,
    labelNames: ['stack_namespace', 'stack_name', 'size', ...gauge.labelNames],
    series(resource) {
      const { namespace = '', name } = resource.metadata
      const common = { stack_namespace: namespace, stack_name: name, size: resource.spec.size }
      return gauge.series(resource).map(([labels, value]) => [{ ...common, ...labels }, value])
    },
  }
}

/** A main condition that is absent counts as false. An unmanaged stack has no Ready, and must not alert for that. */
function conditionSeries({ spec, status }: LokiStack): Series {
  const stored = status?.conditions ?? []
  const absent = MAIN_CONDITIONS.filter((type) => !stored.some((condition) => condition.type === type))
    .filter((type) => type !== 'Ready' || spec.managementState !== 'Unmanaged')
    .map((type) => ({ type, reason: '', status: 'False' }))
  return [...stored, ...absent].flatMap(
    ({ type: condition, reason, status }): Series => [
      [{ condition, reason, status: 'true' }, Number(status === 'True')],
      [{ condition, reason, status: 'false' }, Number(status !== 'True')],
    ],
  )
}
