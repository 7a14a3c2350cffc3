import { type Outcome, readyCondition, reasonOf, type StatedCondition, type StatedStatus } from 'keelson'
import { Deployment, formatSelector, isKind } from 'keelson/kube'
import type { Grafana } from '../api/grafana.ts'
import type { Standing } from '../session/session.ts'

/** The Go operator made its children in stages. Each is named here by the kind at which it would have stopped. */
const STAGES: Record<string, string | undefined> = {
  Secret: 'admin user',
  ConfigMap: 'config',
  PersistentVolumeClaim: 'pvc',
  ServiceAccount: 'service account',
  Service: 'service',
  Ingress: 'ingress',
  Route: 'ingress',
  HTTPRoute: 'ingress',
  Deployment: 'deployment',
}

export const INSTANCE_CONDITIONS = [
  'Ready',
  'GrafanaReady',
  'Suspended',
  ...Object.keys(STAGES).map((kind) => `Invalid${kind}Override`),
]

export function instanceStatus(grafana: Grafana, outcome: Outcome<Standing>): StatedStatus<Grafana> {
  const { children, error, synced } = outcome
  const deployment = children.find((child) => isKind(Deployment, child))
  const waiting = synced?.waitingFor && `waiting for ${synced.waitingFor}`
  const suspended: StatedCondition = {
    type: 'Suspended',
    status: 'True',
    reason: 'ReconcileSuspended',
    message: 'spec.suspend is set, so no child is changed',
  }
  return {
    ...grafana.status,
    stage: stageOf(outcome),
    stageStatus: error ? 'failed' : waiting ? 'in progress' : 'success',
    lastMessage: error?.message ?? waiting,
    adminUrl: synced ? synced.adminUrl : grafana.status?.adminUrl,
    version: synced?.version ?? grafana.status?.version,
    replicas: deployment?.status?.replicas,
    selector: deployment?.spec && formatSelector(deployment.spec.selector),
    conditions: grafana.spec.suspend ? [suspended] : instanceConditions(outcome),
  }
}

export function instanceConditions(outcome: Outcome<Standing>): StatedCondition[] {
  const { error, synced } = outcome
  const ready = readyCondition(outcome)
  if (error) {
    const child = overridden(error)
    return [
      ready,
      ...(child ? [{ ...ready, type: ready.reason, status: 'True', reason: `MergingCustom${child}` } as const] : []),
    ]
  }
  if (synced?.waitingFor)
    return [{ type: 'Ready', status: 'Unknown', reason: 'Starting', message: `waiting for ${synced.waitingFor}` }]
  const answered = { ...ready, message: 'Grafana has answered, and accepts our credentials' }
  return [{ ...answered, type: 'GrafanaReady', reason: 'GrafanaReady' }, answered]
}

function overridden(error: Error): string | undefined {
  return /^Invalid(\w+)Override$/.exec(reasonOf(error))?.[1]
}

function stageOf({ error, synced }: Outcome<Standing>): string {
  if (synced?.waitingFor) return synced.adminUrl ? 'deployment' : 'ingress'
  if (!error || synced) return 'complete'
  return STAGES[overridden(error) ?? error.message.split(' ')[0] ?? ''] ?? 'config'
}
