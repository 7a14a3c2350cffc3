import type { ResourceGauge } from 'keelson/advanced'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'

/** Three rounds of the probe. An older figure says nothing of the present. */
const KEPT_MS = 15 * 60_000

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
