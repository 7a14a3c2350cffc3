import { withWebhooks } from './admission.ts'
import { floodingNeighbour } from './faults/flood.ts'
import { killAfterEveryWrite } from './faults/kills.ts'
import { crdRemoved, recreated, restored, restoredByTool } from './faults/lifecycle.ts'
import { apiServerRestart, frozenLeader, hangingGrafana, hangingHelm } from './faults/outages.ts'
import { policyWebhook } from './faults/policy.ts'
import { expiredToken, lostReplies, serverErrors, tooManyRequests } from './faults/requests.ts'
import { delayedEvents, droppedEvents, expiredVersions, passing404, silentConnections } from './faults/watches.ts'
import { CHART_LIMITS } from './limits/charts.ts'
import { DASHBOARD_LIMITS } from './limits/dashboards.ts'
import { FILE_LIMITS } from './limits/files.ts'
import { reconcileDeadline } from './limits/reconcile.ts'
import { WEBHOOK_LIMITS } from './limits/webhooks.ts'
import { dapr } from './scenarios/dapr.ts'
import { grafana } from './scenarios/grafana.ts'
import { loki } from './scenarios/loki.ts'
import { openTelemetry } from './scenarios/opentelemetry.ts'
import { stack } from './scenarios/stack.ts'

export const SCENARIOS = [stack, loki, openTelemetry, grafana, dapr, ...[stack, loki, openTelemetry].map(withWebhooks)]

/**
 * Those in one list share a run, since a run costs the same however many strike in it. The slowest come first, so that
 * no lane is left alone with one at the end.
 *
 * @param kill after a write that the seed picks
 */
export const mixtures = ({ hasWebhooks }, kill) => (hasWebhooks ? WITH_WEBHOOKS : withoutWebhooks(kill))

const WITH_WEBHOOKS = [[killAfterEveryWrite], [policyWebhook, serverErrors, delayedEvents, expiredVersions]]

const withoutWebhooks = (kill) => [
  [silentConnections, hangingGrafana],
  [hangingHelm],
  [frozenLeader],
  [killAfterEveryWrite],
  [tooManyRequests, serverErrors, delayedEvents, droppedEvents, expiredVersions],
  [floodingNeighbour, policyWebhook],
  [expiredToken, lostReplies],
  [recreated, restored, kill],
  [restoredByTool, passing404],
  [crdRemoved, apiServerRestart],
]

export const LIMITS = [...FILE_LIMITS, ...WEBHOOK_LIMITS, ...DASHBOARD_LIMITS, ...CHART_LIMITS, reconcileDeadline]
