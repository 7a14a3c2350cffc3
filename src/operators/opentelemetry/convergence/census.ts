/** Which workloads a resource goes into, and how far each has followed it, by the metadata of their pods. */
import type { RenderContext } from 'keelson'
import { turn } from 'keelson/advanced'
import { compareText, type ObjectMeta } from 'keelson/kube'
import type { Standing, WorkloadName } from '../api/injection.ts'
import { isTrue, referenceIn } from '../injection/annotations.ts'
import type { Injecting, Injector } from '../injection/injector.ts'
import { asSelected } from '../injection/reach.ts'
import { idOf, type Stamps, shortHash, sourceOf } from '../injection/stamps.ts'
import { ASKING_PODS, anyIn, consentTo, EVERY, NAMESPACES, named, PODS, type Sighting } from './sieves.ts'

/** What one reconcile of an Instrumentation or a sidecar collector works with. */
export interface Subject {
  resource: Injecting
  /** What new pods get. */
  content: Injecting['spec']
  revision: string
  injector: Injector
  context: RenderContext
}

export interface Counted extends Sighting {
  state: Standing['state']
  /** Those of this resource. */
  own: Stamps
  /** The parts that it asks this resource for. */
  wanted: string[]
}

export interface Group {
  workload: WorkloadName
  namespace: ObjectMeta
  pods: Counted[]
}

export async function namespaceNamed(name: string, context: RenderContext): Promise<ObjectMeta> {
  return (await context.sift(NAMESPACES, named(name)))[0] ?? { name }
}

/** Pods are counted while more are being admitted, and those must not wait for the count. */
const PODS_IN_A_TURN = 100

/** In the order of their namespaces and names. */
export async function census(subject: Subject): Promise<Group[]> {
  const { resource, content, injector, context } = subject
  const { name, namespace: home } = resource.metadata
  const source = sourceOf(resource)
  const siblings = (await context.list(injector.controller.for)).filter((one) => injector.isEligible?.(one) !== false)
  const isOnly = siblings.every(({ metadata }) => metadata.name === name)
  const effects = new Map<string, string>()
  const effectOf = (part: string): string => {
    effects.set(part, effects.get(part) ?? shortHash(injector.effect(content, part)))
    return effects.get(part) ?? ''
  }

  const groups = new Map<string, Group>()
  for (const [index, [pod, isSelected]] of (await sightings(subject)).entries()) {
    if (index % PODS_IN_A_TURN === PODS_IN_A_TURN - 1) await turn(home)
    const { workload, stamps } = pod
    const group = groups.get(idOf(workload)) ?? {
      workload,
      namespace: await namespaceNamed(workload.namespace, context),
      pods: [],
    }
    const own = Object.fromEntries(Object.entries(stamps).filter(([, stamp]) => stamp.source === source))
    const isMeant = ([part, value]: [string, string]): boolean => {
      const reference = referenceIn(value, workload.namespace)
      if (isTrue(value)) return workload.namespace === home && (isOnly || part in own)
      return reference?.name === name && reference.namespace === home
    }
    const annotations = asSelected(pod, group.namespace, isSelected ? resource : undefined, injector)
    const wanted = injector.askedBy(annotations).flatMap((asked) => (isMeant(asked) ? [asked[0]] : []))
    if (wanted.length === 0 && Object.keys(own).length === 0) continue
    const isMissed = wanted.some((part) => !(part in stamps))
    const isStale =
      wanted.some((part) => own[part]?.effect !== effectOf(part)) ||
      Object.keys(own).some((part) => !wanted.includes(part))
    group.pods.push({ ...pod, own, wanted, state: isMissed ? 'missed' : isStale ? 'stale' : 'current' })
    groups.set(idOf(workload), group)
  }
  const order = ({ workload }: Group): string => `${workload.namespace} ${workload.name} ${workload.kind}`
  for (const { pods } of groups.values()) pods.sort((a, b) => compareText(a.name, b.name))
  return [...groups.values()].sort((a, b) => compareText(order(a), order(b)))
}

/** The pod that is furthest behind, if one is. */
export function hindmost(pods: Counted[]): Counted | undefined {
  return pods.find(({ state }) => state === 'missed') ?? pods.find(({ state }) => state === 'stale')
}

/** Every pod that may have to do with the resource, and whether its selector picks it. */
async function sightings({ resource, context }: Subject): Promise<[Sighting, boolean][]> {
  const { namespace: home = '' } = resource.metadata
  const { selector } = resource.spec
  const keys = [sourceOf(resource), anyIn(resource.kind, home)]
  const found = new Map<string, [Sighting, boolean]>()
  const add = (pods: Sighting[], isSelected = false): void => {
    for (const pod of pods) found.set(`${pod.workload.namespace}/${pod.name}`, [pod, isSelected])
  }
  for (const key of keys) {
    add(await context.sift(ASKING_PODS, key, { namespace: null }))
    for (const { name } of await context.sift(NAMESPACES, key))
      add(await context.sift(PODS, EVERY, { namespace: name }))
  }
  if (selector && !(await context.authorLacks())) {
    const consenting = (await context.sift(NAMESPACES, consentTo(home))).map(({ name }) => name)
    for (const namespace of [home, ...consenting]) add(await context.sift(PODS, EVERY, { namespace, selector }), true)
  }
  return [...found.values()]
}
