import type { Problem, Result, StatedStatus } from 'keelson'
import { Deployment, formatSelector, isKind } from 'keelson/kube'
import type { Grafana } from '../api/grafana.ts'
import { countReconcile } from '../metrics.ts'
import type { Contact } from '../session/session.ts'
import { inheritedCertSecret } from './author.ts'
import { overrideReason } from './blueprint.ts'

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

export const SUSPENSION: Problem = {
  severity: 'suspended',
  reason: 'ReconcileSuspended',
  message: 'spec.suspend is set, so no child is changed',
}

/** The stage says whether Grafana answers, which it may while one of several pods is not ready. Content goes by that. */
export function instanceStatus(grafana: Grafana, result: Result<Contact>): StatedStatus<Grafana> {
  const { state, children, failure, synced } = result
  const deployment = children.find((child) => isKind(Deployment, child))
  const overridden = Object.keys(STAGES).find((kind) => failure?.reason === overrideReason(kind))
  const overrides = Object.keys(STAGES).map((kind) => [
    overrideReason(kind),
    kind === overridden ? { status: 'True', reason: `MergingCustom${kind}` } : undefined,
  ])
  const answered = { message: 'Grafana has answered, and accepts our credentials' }
  const isStarting = state === 'progressing' && !failure
  const stage = stageOf(result, overridden)
  countReconcile(grafana, failure && stage)
  return {
    ...grafana.status,
    stage,
    inheritedCertSecret: inheritedCertSecret(grafana),
    stageStatus: failure ? 'failed' : synced?.waitingFor ? 'in progress' : 'success',
    lastMessage: failure?.message ?? (synced?.waitingFor && `waiting for ${synced.waitingFor}`),
    adminUrl: synced ? synced.adminUrl : grafana.status?.adminUrl,
    version: synced?.version ?? grafana.status?.version,
    replicas: deployment?.status?.replicas,
    selector: deployment?.spec && formatSelector(deployment.spec.selector),
    conditions: {
      GrafanaReady: state === 'current' ? { ...answered, reason: 'GrafanaReady' } : undefined,
      Ready: state === 'current' ? answered : isStarting ? { status: 'Unknown', reason: 'Starting' } : {},
      ...Object.fromEntries(overrides),
    },
  }
}

function stageOf({ failure, synced }: Result<Contact>, overridden: string | undefined): string {
  if (synced?.waitingFor) return synced.adminUrl ? 'deployment' : 'ingress'
  if (!failure || synced) return 'complete'
  return STAGES[overridden ?? failure.subject?.kind ?? ''] ?? 'config'
}
