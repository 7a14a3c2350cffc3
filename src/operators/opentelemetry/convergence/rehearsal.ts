/** What a workload's next pod would get, found by showing its template to the webhook's own code. */
import type { MutationContext } from 'keelson/advanced'
import {
  isSameType,
  type Kind,
  type KubeObject,
  Pod,
  parseYaml,
  sameJson,
  WORKLOAD_KINDS,
  type Workload,
} from 'keelson/kube'
import type { IContainer, IEnvVar } from 'kubernetes-models/v1'
import type { Standing, WorkloadName } from '../api/injection.ts'
import { ATTRIBUTES } from '../injection/attributes.ts'
import { allContainers, type Draft } from '../injection/draft.ts'
import type { Injecting } from '../injection/injector.ts'
import { sourceOf, stampsOf } from '../injection/stamps.ts'
import type { Counted, Group, Subject } from './census.ts'

export interface Outlook {
  /** Absent if the workload turns out to be another resource's. */
  state?: Standing['state']
  /** Why a restart would not bring it up to date. */
  obstacle?: string
}

export function liveWorkload(
  { kind, namespace, name }: WorkloadName,
  { context }: Subject,
): Promise<Workload | undefined> {
  const known = WORKLOAD_KINDS.find((one) => one.kind === kind) as Kind<Workload> | undefined
  return known ? context.get(known, name, namespace) : Promise.resolve(undefined)
}

/** @param pod the workload's that is furthest behind */
export async function outlookOf(group: Group, pod: Counted, subject: Subject): Promise<Outlook> {
  const { resource, injector, context } = subject
  const { namespace } = group.workload
  const isUnstamped = Object.keys(pod.own).length === 0 && pod.state === 'missed'
  const live = await liveWorkload(group.workload, subject)
  const whole = isUnstamped ? ((await context.get(Pod, pod.name, namespace)) as Draft | undefined) : undefined
  const isInherited = whole !== undefined && injector.isIn(whole)
  const given = live ? fromTemplate(live) : isInherited ? undefined : whole
  if (namespace === context.connection?.namespace && context.connection.isInCluster)
    return { state: pod.state, obstacle: "nothing is injected in Keelson's own namespace" }
  if (!given) return { state: isInherited ? 'stale' : pod.state }

  const warnings: string[] = []
  const next = await injector.inject(given, rehearsing(group, subject, warnings))
  const stamps = Object.entries(stampsOf(next.metadata))
  const own = Object.fromEntries(stamps.filter(([, { source }]) => source === sourceOf(resource)))
  const hasAny = Object.keys(own).length > 0
  if (!hasAny && stamps.length > 0 && Object.keys(pod.own).length === 0) return {}
  if (isInherited && hasAny && runsAlike(whole, next, given)) return { state: 'current' }
  const state = isInherited ? 'stale' : pod.state
  const loses = pod.wanted.some((part) => (isInherited || part in pod.own) && !(part in own))
  const gains = Object.keys({ ...own, ...pod.own }).some((part) => own[part]?.effect !== pod.own[part]?.effect)
  return gains && !loses ? { state } : { state, obstacle: warnings.join('; ') || 'its template does not ask for it' }
}

function fromTemplate({ apiVersion, kind, metadata: { name, namespace, uid = '' }, spec }: Workload): Draft {
  const metadata = {
    ...spec?.template.metadata,
    name: '',
    namespace,
    ownerReferences: [{ apiVersion, kind, name, uid }],
  }
  return { apiVersion: Pod.apiVersion, kind: Pod.kind, metadata, spec: spec?.template.spec } as Draft
}

/** The owner is not marked as the pod's controller, so a workload that was put back is rehearsed like any other. */
function rehearsing(
  { namespace }: Group,
  { resource, content, injector, context }: Subject,
  warnings: string[],
): MutationContext {
  const { for: own } = injector.controller
  // The resource counts with its fragments as they are now, and not as they were last stored.
  const current = <T extends KubeObject>(one: T): T =>
    sourceOf(one) === sourceOf(resource) ? { ...one, spec: { ...content, selector: resource.spec.selector } } : one
  const known = async <T extends KubeObject>(kind: Kind<T>, name: string): Promise<T[]> =>
    context.list(kind, { namespace: name })
  return {
    namespace,
    async get(kind, name, home = namespace.name) {
      const found = await context.get(kind, name, home)
      return found && isSameType(kind, own) ? current(found) : found
    },
    ownersOfOwner: async () => [],
    list: async (kind, matches = () => true) => (await known(kind, namespace.name)).filter(matches).map(current),
    known,
    isApproved: (stored) => context.isApproved(stored as Injecting),
    // It decides only among which containers a sidecar goes.
    kubernetesVersion: async () => '1.29',
    warn: (message) => void warnings.push(message),
  }
}

/**
 * Whether a pod that has no stamp, because an earlier operator injected it, has the images and the variables that a new one
 * would get. Resource attributes differ from pod to pod, and are left out.
 */
function runsAlike(running: Draft, next: Draft, template: Draft): boolean {
  const twinIn = ({ spec }: Draft, { name }: IContainer): IContainer | undefined =>
    allContainers(spec).find((one) => one.name === name)
  const settings = (container?: IContainer): object => {
    const stated = (container?.env ?? []).filter(
      ({ name, value }) => name.startsWith('OTEL_') && name !== ATTRIBUTES && value,
    )
    return Object.fromEntries(stated.map((variable) => [variable.name, comparable(variable)]))
  }
  return allContainers(next.spec).every((container) => {
    const [twin, plain] = [twinIn(running, container), twinIn(template, container)]
    if (sameJson(plain, container)) return true
    return twin && (plain || twin.image === container.image) && sameJson(settings(twin), settings(container))
  })
}

/** The Go operator lays a config out differently. */
function comparable({ name, value = '' }: IEnvVar): unknown {
  try {
    return name === 'OTEL_CONFIG' ? parseYaml(value) : value
  } catch {
    return value
  }
}
