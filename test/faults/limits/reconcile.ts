import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { collector } from '../../support/collectors.ts'
import { expectVerdict, tryOperator } from './trial.ts'

/** The API server has one write come back later, again and again. A reconcile that is cut short has to be tried anew. */
export const reconcileDeadline = {
  name: 'reconcile-time',
  mostlyWaits: true,
  attempt(rig, isOver) {
    let refusals = 4
    let endsAt
    const isCutShort = ({ running }) => running.stderr.includes('timed out after 120 s')
    const request = (exchange, pass) => {
      if (!exchange.isWrite || !exchange.path.includes('/deployments/')) return pass()
      const comeBackIn = (seconds) => exchange.refuse(429, 'TooManyRequests', { 'retry-after': String(seconds) })
      if (isOver) return isCutShort(exchange.operator) ? pass() : comeBackIn(27)
      if (refusals === 0) return pass()
      // Shares out what is left, since the writes before this one take many seconds on a busy machine.
      const share = Math.floor((endsAt - Date.now()) / 1000 / refusals)
      refusals--
      return comeBackIn(Math.max(1, share))
    }
    const script = async (run) => {
      endsAt = Date.now() + 108_000
      await expectVerdict(run, collector())
      const wasCutShort = isCutShort(run.operator)
      if (wasCutShort !== isOver) run.complain(`the reconcile was ${wasCutShort ? '' : 'not '}cut short`)
    }
    return tryOperator(rig, { operators: ['opentelemetry'], kinds: () => [Collector] }, script, { request })
  },
}
