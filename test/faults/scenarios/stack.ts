import { GrafanaDashboard, GrafanaFolder } from '../../../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../../../src/operators/grafana/api/grafana.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { Instrumentation } from '../../../src/operators/opentelemetry/api/instrumentation.ts'
import { TelemetryStack } from '../../../src/operators/stack/api/telemetry-stack.ts'
import { bucket } from '../../support/stacks.ts'
import { grafanaContent } from './grafana-content.ts'

const PARTS = [LokiStack, Collector, Instrumentation, Grafana, GrafanaDatasource, GrafanaFolder, GrafanaDashboard]

/** Has four operators in one process, each of which works on what another has written. */
export const stack = {
  name: 'stack',
  operators: ['loki', 'opentelemetry', 'grafana', 'stack'],
  kinds: () => [TelemetryStack, ...PARTS],
  removable: [TelemetryStack],
  refuses: TelemetryStack,
  switches: ['instrumentation', 'dashboard', 'forward', 'otherTenant'],

  // With no webhook, nobody could vouch for the stack's author.
  prepare: () => ['--trust-authors'],

  objects: (on) => [
    bucket(),
    {
      apiVersion: TelemetryStack.apiVersion,
      kind: TelemetryStack.kind,
      metadata: { name: 'shop' },
      spec: {
        size: '1x.demo',
        storageClassName: 'plain',
        storage: { secret: { name: 'bucket', type: 's3' } },
        tenant: on.otherTenant ? 'pears' : undefined,
        forward: on.forward ? { endpoint: 'http://traces.test:4317' } : undefined,
        instrumentation: { enabled: on.instrumentation },
        dashboard: { enabled: on.dashboard },
        collector: on.mistake ? { spec: { replcas: 2 } } : undefined,
      },
    },
  ],

  outside: grafanaContent,
}
