import { conditionOf, type ResourceGauge } from 'keelson/advanced'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'

/** Three rounds of the probe. An older figure says nothing of the present. */
const KEPT_MS = 15 * 60_000

export const DELIVERING_GAUGE: ResourceGauge<TelemetryStack> = {
  name: 'keelson_stack_delivering',
  help: "1 if a TelemetryStack's probe has worked, and 0 if it fails. One whose delivery is unproved has no series.",
  labelNames: ['namespace', 'name', 'reason'],
  series(stack) {
    const { namespace = '', name } = stack.metadata
    const { status = 'Unknown', reason = '' } = conditionOf(stack, 'Delivering') ?? {}
    return status === 'Unknown' ? [] : [[{ namespace, name, reason }, Number(status === 'True')]]
  },
}

/** How long each stack's latest probe line took. It is not in the status, which would then be written at every probe. */
export class Latencies {
  readonly #latest = new Map<string | undefined, { seconds: number; at: number }>()

  readonly gauge: ResourceGauge<TelemetryStack> = {
    name: 'keelson_stack_delivery_seconds',
    help: "The time from sending a TelemetryStack's latest probe line to reading it back.",
    labelNames: ['namespace', 'name'],
    series: ({ metadata: { uid, namespace = '', name } }) => {
      const latest = this.#latest.get(uid)
      return latest && Date.now() - latest.at < KEPT_MS ? [[{ namespace, name }, latest.seconds]] : []
    },
  }

  record({ metadata }: TelemetryStack, seconds: number): void {
    for (const [uid, { at }] of this.#latest) if (Date.now() - at >= KEPT_MS) this.#latest.delete(uid)
    this.#latest.set(metadata.uid, { seconds, at: Date.now() })
  }
}
