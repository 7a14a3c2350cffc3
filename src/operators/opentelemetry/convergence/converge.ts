/** The part of a reconcile that compares a resource's workloads with it, and has them catch up. */
import { type RenderContext, type WatchedKind, withPolicy } from 'keelson'
import { type Dependent, type Patches, truncate, turn, viewed } from 'keelson/advanced'
import {
  ConfigMap,
  ControllerRevision,
  dig,
  type Kind,
  type KubeObject,
  Namespace,
  Pod,
  Secret,
  WORKLOAD_KINDS,
} from 'keelson/kube'
import type { InjectionStatus, Standing } from '../api/injection.ts'
import type { Injecting, Injector } from '../injection/injector.ts'
import { rulesOfReach } from '../injection/reach.ts'
import { revisionName, revisionOf } from '../injection/revisions.ts'
import { shortHash } from '../injection/stamps.ts'
import { census, type Group, hindmost, type Subject } from './census.ts'
import { outlookOf } from './rehearsal.ts'
import { MAX_MESSAGE } from './restart.ts'
import { Rollout } from './rollout.ts'

const MAX_LISTED = 200

export const RESTARTS: Pick<Patches, 'kinds' | 'deletes'> = { kinds: WORKLOAD_KINDS, deletes: [Pod] }

const specOf = ({ metadata }: KubeObject): unknown => [metadata.generation, metadata.annotations]

/** @param own the resource's kind, since `true` means the only one in a namespace */
export function convergenceReads(own: Kind): WatchedKind[] {
  return [viewed(own, specOf), Namespace, Pod, ...WORKLOAD_KINDS, Secret, ConfigMap, ControllerRevision]
}

/**
 * Records `status.injection`, asks for the restarts that are due, and resolves to the revisions to keep.
 *
 * @param spec the resource's, with its fragments
 */
export async function converge<T extends Injecting>(
  resource: T,
  spec: T['spec'],
  injector: Injector<T>,
  context: RenderContext<T>,
): Promise<KubeObject[]> {
  const content = injector.content(spec)
  const revision = shortHash(content)
  const subject = { resource, content, revision, injector, context } as unknown as Subject
  const unapproved = rulesOfReach(resource).length > 0 && (await context.authorLacks())
  if (unapproved)
    context.warn(['spec'], `its selector and rollout have no effect, since ${unapproved}`, 'AuthorUnknown')

  const groups = await census(subject)
  const rollout = new Rollout(subject)
  await rollout.resume(groups)
  const standings: Standing[] = []
  for (const group of groups) standings.push(...(await standingOf(group, rollout, subject)))
  rollout.report()

  const { restarts } = rollout
  const hasFragments = Array.isArray(dig(resource.spec, 'configFrom'))
  const isIdle = standings.length + restarts.length === 0 && !hasFragments
  const injection = isIdle ? undefined : statusOf(revision, standings, restarts)
  if (injection || resource.status?.injection) subject.context.record({ injection })

  const inUse = [
    ...groups.flatMap(({ pods }) => pods.flatMap(({ own }) => Object.values(own).map((stamp) => stamp.revision))),
    ...restarts.flatMap(({ previous }) => Object.values(previous)),
  ]
  const names = new Set([revision, ...inUse].map((one) => revisionName(resource, one)))
  const kept = context.existing(ControllerRevision).filter(({ metadata }) => names.has(metadata.name))
  const isStored = kept.some(({ metadata }) => metadata.name === revisionName(resource, revision))
  const latest = isIdle || isStored ? [] : [revisionOf(resource, content)]
  return [...latest, ...kept.map((one) => withPolicy(one, { apply: 'skip' }))]
}

export function injectedWorkloads({ status }: Injecting): Dependent[] {
  return (status?.injection?.workloads ?? []).map((one) => ({ ...one, isBehind: one.state !== 'current' }))
}

async function standingOf(group: Group, rollout: Rollout, subject: Subject): Promise<Standing[]> {
  const behind = hindmost(group.pods)
  if (!behind) return [{ ...group.workload, state: 'current' }]
  // A stamp of an earlier revision says it all. Any other pod needs a closer look, which takes a while.
  const isPlain = behind.state === 'stale' && Object.keys(behind.own).length > 0
  if (!isPlain) await turn(subject.resource.metadata.namespace ?? '')
  const { state, obstacle } = isPlain
    ? { state: behind.state, obstacle: undefined }
    : await outlookOf(group, behind, subject)
  if (!state || state === 'current') return state ? [{ ...group.workload, state }] : []
  const message = obstacle ?? (await rollout.offer(group))
  return [{ ...group.workload, state, message: message && truncate(message, MAX_MESSAGE) }]
}

function statusOf(revision: string, standings: Standing[], restarts: InjectionStatus['restarts']): InjectionStatus {
  const [missed = [], stale = [], current = []] = ['missed', 'stale', 'current'].map((wanted) =>
    standings.filter(({ state }) => state === wanted),
  )
  return {
    revision,
    current: current.length,
    stale: stale.length,
    missed: missed.length,
    workloads: [...missed, ...stale, ...current].slice(0, MAX_LISTED),
    restarts: restarts?.length ? restarts : undefined,
  }
}
