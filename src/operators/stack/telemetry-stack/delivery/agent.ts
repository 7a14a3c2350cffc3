import { Agent } from 'node:http'
import { setTimeout } from 'node:timers/promises'
import { samples, sum } from '../../../loki/api/samples.ts'
import { ask, type Check, Fault } from './check.ts'

const REASON = 'AgentNotShipping'
const METRICS = { name: "the agents' metrics" }
/** An agent waits up to 45 s between two tries. */
const PATIENCE_MS = 75_000
/** Longer than it keeps a batch. */
const BETWEEN_LOOKS_MS = 2000

/**
 * Asks one agent at each step, whichever its Service picks, until one is shipping. Asking all would make the probe grow with
 * the cluster, and a single node is the matter of the alerts.
 */
export function agentCheck(url: string): Check {
  return async ({ signal }) => {
    const agent = new Agent({ keepAlive: true, maxSockets: 1 })
    const look = async (): Promise<Record<'files' | 'sent' | 'refused' | 'queued', number>> => {
      const metrics = await ask(METRICS, url, { agent, signal })
      const total = (name: string): number => sum(samples(metrics, `otelcol_${name}(?:_total|_ratio)?`))
      return {
        files: total('fileconsumer_open_files'),
        sent: total('exporter_sent_log_records'),
        refused: total('exporter_send_failed_log_records'),
        queued: total('exporter_queue_size'),
      }
    }
    try {
      const first = await look()
      const isInTrouble = first.queued + first.refused > 0
      if (isInTrouble) await setTimeout(BETWEEN_LOOKS_MS, undefined, { signal })
      const { files, sent, refused, queued } = isInTrouble ? await look() : first
      if (sent > first.sent) return
      if (refused > first.refused || (refused > 0 && sent === 0))
        throw new Fault(REASON, "the agent's lines are refused for good. Its log says why")
      if (queued > 0)
        throw new Fault(
          REASON,
          'the agent has lines that it cannot send to the collector. Its log says why',
          PATIENCE_MS,
        )
      if (sent > 0) return
      if (files > 0) throw new Fault(undefined, 'the agent has had no line to ship since its start')
      throw new Fault(
        REASON,
        "the agent finds no log file. Its nodes may keep pods' logs elsewhere, or an override of include matches none",
      )
    } finally {
      agent.destroy()
    }
  }
}
