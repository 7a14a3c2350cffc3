/** Answers the `why` command. */
import { groupKind, keyOf } from '../../kube/objects.ts'
import type { Caches } from '../cache/caches.ts'
import type { Controller } from '../controller/controller.ts'
import { wholeOf } from '../memory/residency.ts'
import type { Answer } from '../serving.ts'
import { isProof, type Traces } from './traces.ts'

export const WHY_PATH = '/why'
/** From a standby, so that the caller asks again and may reach the leader. */
export const NOT_THE_LEADER = 421

/** How the API server's proxy, and so RBAC, names the port that serves it. */
export function proxyNameOf(installation: string): string {
  return `https:${installation}:metrics`
}

export interface TraceSource {
  controllers: Controller[]
  caches: Caches
  traces: Traces
  isLeading(): boolean
}

/** A wrong proof gets the same answer as a wrong name, so that nobody learns which resources exist. */
export async function answerWhy(query: URLSearchParams, source: TraceSource): Promise<Answer> {
  if (!source.isLeading()) return { code: NOT_THE_LEADER, body: 'this replica is not the leader' }
  const controller = source.controllers.find((one) => groupKind(one.for) === query.get('kind'))
  const key = keyOf({ namespace: query.get('namespace') ?? undefined, name: query.get('name') ?? '' })
  const cached = controller && source.caches.resources(controller.for).store.peek(key)
  // The UID is checked first, so that a stranger cannot have a large resource fetched.
  const resource = cached?.metadata.uid === query.get('uid') && (await wholeOf(cached, AbortSignal.timeout(10_000)))
  if (!resource || !isProof(query.get('proof') ?? '', resource))
    return { code: 404, body: 'this installation does not have that resource in that version' }
  return { code: 200, type: 'application/json', body: JSON.stringify(source.traces.of(resource)) }
}
