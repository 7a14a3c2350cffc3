import { expect } from 'vitest'
import { Pod } from '../../../src/kube/kinds.ts'
import { TelemetryStack } from '../../../src/operators/stack/api/telemetry-stack.ts'
import { conditionOf } from '../../support/namespace.ts'
import { resource } from '../pods.ts'
import { eventually } from '../waiting.ts'
import { clientTls, lokiClient, nanoseconds, smallest } from './loki.ts'

const NO_GRAFANA = { grafana: { enabled: false } }

/** The TelemetryStack `shop`, with no Grafana. */
export function telemetry(run, toolbox) {
  const { ns } = run
  const stack = {
    otlp: `http://${ns.host('shop-otlp-collector')}:4318`,
    apply: (spec) => ns.apply(resource(TelemetryStack, 'shop', { ...smallest(run), ...NO_GRAFANA, ...spec })),
    loki: async (tenant = 'application') =>
      lokiClient(toolbox, ns, 'shop-loki', tenant, await clientTls(ns, 'shop-loki')),

    /** Resolves to the condition `Delivering`, once it has this reason and `Ready` agrees. */
    delivery: (reason = 'Delivered') =>
      eventually(
        async () => {
          const stored = await ns.get(TelemetryStack, 'shop')
          const [ready, delivering] = ['Ready', 'Delivering'].map((type) => conditionOf(stored, type))
          const status = reason === 'Delivered' ? 'True' : 'False'
          expect(delivering, JSON.stringify(delivering)).toMatchObject({ status, reason })
          expect(ready, ready.message).toMatchObject({ status, observedGeneration: stored.metadata.generation })
          return delivering
        },
        { minutes: 10 },
      ),
  }
  return stack
}

export function otlpBody(line, attributes) {
  const list = Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } }))
  const logRecords = [{ timeUnixNano: nanoseconds(), body: { stringValue: line } }]
  return { resourceLogs: [{ resource: { attributes: list }, scopeLogs: [{ logRecords }] }] }
}

/** A pod with no owner that runs a script, and then stays. It needs the image `nodejs`. */
export function runScript({ images }, ns, name, script, metadata) {
  const containers = [
    { name: 'app', image: images.nodejs, command: ['node', '-e', `${script}; setInterval(Date, 1e6)`] },
  ]
  return ns.create(Pod, { metadata: { name, ...metadata }, spec: { terminationGracePeriodSeconds: 0, containers } })
}

export function describeCounts({ sent, acknowledged, missing }) {
  return `${sent} sent, ${acknowledged} acknowledged, ${acknowledged - missing} came back`
}
