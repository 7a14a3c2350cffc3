/**
 * Adoption restarts nothing.
 *
 * The operator that we replace wrote its workloads and their configs in a layout of its own, so applying ours would
 * roll every pod. Such a child is held instead: we apply it without the part that its pods depend on, and note a hash of
 * that part as we would have rendered it. Once the render changes, the child is released and applied whole.
 */
import { dig, digestOf } from '../../kube/json.ts'
import { ConfigMap, Secret } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { configsOf, isWorkload, type Workload } from '../../kube/workloads.ts'
import type { Problem } from '../problems.ts'
import type { Child } from '../render.ts'
import { heldHash, holding, isMarked, RELEASE_ANNOTATION } from './marks.ts'

/** Beside the template, these can change only by replacing the workload. */
const HELD_IN_WORKLOADS = ['template', 'selector', 'serviceName', 'podManagementPolicy', 'volumeClaimTemplates']
const HELD_IN_CONFIGS = ['data', 'binaryData', 'type', 'immutable']

/** A rendered child, and the object that it would update. */
export interface Pair extends Child {
  live?: KubeObject
}

export interface Holds {
  /** To apply in place of what was rendered. */
  children: Child[]
  /** As `describe` names them, the configs that held workloads mount. */
  mounted: Set<string>
  notice?: Problem
}

export function isHoldable(object: KubeObject): boolean {
  return isWorkload(object) || isConfig(object)
}

function isConfig(object: KubeObject): boolean {
  return isKind(ConfigMap, object) || isKind(Secret, object)
}

/** @param release whether the user has asked to end every hold */
export function planHolds(pairs: Pair[], release: boolean): Holds {
  const workloads = pairs.filter(({ object }) => isWorkload(object))
  const rotating = pairs.filter(({ object, live }) => holdsCertificates(object) && live && !hasContentOf(live, object))
  const mountsRotating = ({ live }: Pair): boolean =>
    rotating.some(({ object }) => mountsOf(live).includes(describe(object)))
  const held = release ? [] : workloads.filter((pair) => canStayHeld(pair) && !mountsRotating(pair))
  // New pods must find the configs that were rendered for them, whoever else mounts those.
  const rolling = workloads.filter((pair) => !held.includes(pair) && !isSettled(pair.live))
  const needed = new Set(rolling.flatMap(({ object }) => mountsOf(object)))
  const mounted = new Set(held.flatMap(({ live }) => mountsOf(live)))
  const heldConfigs = pairs.filter(
    (pair) =>
      isConfig(pair.object) &&
      mounted.has(describe(pair.object)) &&
      !needed.has(describe(pair.object)) &&
      !holdsCertificates(pair.object) &&
      canStayHeld(pair),
  )
  const all = [...held, ...heldConfigs]
  return {
    children: pairs.map((pair) => ({
      kind: pair.kind,
      object: all.includes(pair) ? withheld(pair.object) : pair.object,
    })),
    mounted,
    notice: all.length > 0 ? noticeOf(all) : undefined,
  }
}

/** Certificates have to be renewed, whatever is held. */
function holdsCertificates(object: KubeObject): boolean {
  return isConfig(object) && Object.keys(dig(object, 'data') ?? {}).some((key) => key.endsWith('.crt'))
}

function canStayHeld({ object, live }: Pair): boolean {
  return live !== undefined && (!isMarked(live) || heldHash(live) === digestOf(split(object).held))
}

/** It is ours in full already, so this pass does not release it. */
function isSettled(live: KubeObject | undefined): boolean {
  return live !== undefined && isMarked(live) && heldHash(live) === undefined
}

function mountsOf(object: KubeObject | undefined): string[] {
  return object && isWorkload(object)
    ? configsOf(object.spec?.template?.spec).map(({ kind, name }) => `${kind} ${name}`)
    : []
}

function hasContentOf(live: KubeObject, { data = {} }: KubeObject & { data?: object }): boolean {
  return Object.entries(data).every(([key, value]) => dig(live, 'data', key) === value)
}

function split(object: KubeObject): { held: object; rest: KubeObject } {
  const part = (fields: object, names: string[], wanted: boolean): object =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => names.includes(name) === wanted))
  if (!isWorkload(object))
    return { held: part(object, HELD_IN_CONFIGS, true), rest: part(object, HELD_IN_CONFIGS, false) as KubeObject }
  const spec = object.spec ?? {}
  const rest = { ...object, spec: part(spec, HELD_IN_WORKLOADS, false) }
  return { held: part(spec, HELD_IN_WORKLOADS, true), rest }
}

function withheld(object: KubeObject): KubeObject {
  const { held, rest } = split(object)
  return holding(rest, digestOf(held))
}

function noticeOf(held: Pair[]): Problem {
  const names = held.map(({ object }) => describe(object)).join(', ')
  const changes = [...new Set(held.flatMap(imageChanges))]
  const coming = changes.length > 0 ? ` A release will change ${changes.join(', and ')}.` : ''
  return {
    reason: 'Held',
    message:
      `kept as the previous operator left them, so that no pod restarts, until their next change: ${names}.${coming}` +
      ` To release them now, annotate this resource with ${RELEASE_ANNOTATION}=true`,
  }
}

function imageChanges({ object, live }: Pair): string[] {
  const containersOf = (workload?: KubeObject): { name: string; image?: string }[] => {
    const pod = (workload as Workload | undefined)?.spec?.template?.spec
    return [...(pod?.initContainers ?? []), ...(pod?.containers ?? [])]
  }
  return containersOf(object).flatMap(({ name, image }) => {
    const running = containersOf(live).find((container) => container.name === name)?.image
    return running && running !== image ? [`the image ${running} to ${image}`] : []
  })
}

export function strayNotice(names: string[]): Problem {
  return {
    reason: 'NotRendered',
    message: `made by the previous operator and not by Keelson, so a setting probably differs. They stay until you delete them: ${names.sort().join(', ')}`,
  }
}
