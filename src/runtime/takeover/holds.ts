/**
 * Adoption restarts nothing.
 *
 * The operator that we replace wrote its workloads and their configs in a layout of its own, so applying ours would
 * roll every pod. Such a child is held instead: we apply it without the part that its pods depend on, and note a hash of
 * that part as we would have rendered it. Once the render changes, the child is released and applied whole.
 */
import type { IPodSpec } from 'kubernetes-models/v1'
import { dig, digestOf } from '../../kube/json.ts'
import { ConfigMap, Secret, StatefulSet } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { configsOf, isWorkload } from '../../kube/workloads.ts'
import { ownsField } from '../apply/field-ownership.ts'
import { heldHash, holding, isManaged, RELEASE_ANNOTATION } from '../apply/metadata.ts'
import { policyOf } from '../controller/child-policy.ts'
import type { Finding } from '../controller/problems.ts'
import type { Child } from '../render/plan.ts'
import { withSize } from '../statefulsets/claim-templates.ts'
import { containersOf } from './newer-images.ts'
import { isWiredLike } from './wiring.ts'

/** Beside the template, these can change only by replacing the workload. */
const HELD_IN_WORKLOADS = ['template', 'selector', 'serviceName', 'podManagementPolicy', 'volumeClaimTemplates']
const HELD_IN_CONFIGS = ['data', 'binaryData', 'type', 'immutable']

/** A rendered child, and the object that it would update. */
export interface Pair extends Child {
  live?: KubeObject
}

export interface Holds {
  /** To apply in place of what was rendered. */
  children: Pair[]
  /** As `describe` names them, the configs that held workloads mount. */
  mounted: Set<string>
  notice?: Finding
}

function isConfig(object: KubeObject): boolean {
  return isKind(ConfigMap, object) || isKind(Secret, object)
}

/**
 * @param release whether every hold is to end
 * @param released gives what a workload will be once its hold ends
 */
export function planHolds(pairs: Pair[], release: boolean, released = ({ object }: Pair) => object): Holds {
  const workloads = pairs.filter(({ object }) => isWorkload(object))
  const rotating = pairs.filter(({ object, live }) => hasCertificates(object) && live && !hasContentOf(live, object))
  const mountsRotating = ({ live }: Pair): boolean =>
    rotating.some(({ object }) => mountsOf(live).includes(describe(object)))
  const candidates = release ? [] : workloads.filter((pair) => canStayHeld(pair) && !mountsRotating(pair))
  const all = withConfigs(candidates, pairs)
  return {
    children: pairs.map((pair) => (all.includes(pair) ? { ...pair, object: withoutHeldPart(pair) } : pair)),
    mounted: new Set(all.flatMap(({ live }) => mountsOf(live))),
    notice: all.length > 0 ? noticeOf(all.map((pair) => ({ ...pair, object: released(pair) }))) : undefined,
  }
}

/** These workloads and the configs that they mount, less the workloads that cannot run on a config which is released. */
function withConfigs(held: Pair[], pairs: Pair[]): Pair[] {
  // New pods must find the configs that were rendered for them, whoever else mounts those.
  const rolling = pairs.filter((pair) => !held.includes(pair) && !isSettled(pair.live))
  const needed = new Set(rolling.flatMap(({ object }) => mountsOf(object)))
  const mounted = new Set(held.flatMap(({ live }) => mountsOf(live)))
  const configs = pairs.filter(({ object }) => mounted.has(describe(object)) && !hasCertificates(object))
  const heldConfigs = configs.filter((pair) => !needed.has(describe(pair.object)) && canStayHeld(pair))
  const released = configs
    .filter((pair) => !heldConfigs.includes(pair) || isReloadedKeyReleased(pair))
    .map(({ object }) => describe(object))
  const able = held.filter(
    ({ object, live }) =>
      !mountsOf(live).some((name) => released.includes(name)) || isWiredLike(podOf(live), podOf(object)),
  )
  return able.length < held.length ? withConfigs(able, pairs) : [...held, ...heldConfigs]
}

/** Certificates have to be renewed, whatever is held. */
function hasCertificates(object: KubeObject): boolean {
  return isConfig(object) && Object.keys(dig(object, 'data') ?? {}).some((key) => key.endsWith('.crt'))
}

function canStayHeld({ object, live }: Pair): boolean {
  if (!live) return false
  if (isManaged(live)) {
    const [stored = ''] = heldHash(live)?.split('/') ?? []
    return [hashOf(object).split('/')[0], ...earlierHashes(object, live)].includes(stored)
  }
  // An operator that has had it back may have wiped our labels and annotations. What is still ours, an apply without it would remove.
  return ![['spec', 'template'], ['data'], ['binaryData']].some((path) => ownsField(live, path))
}

/** It is ours in full already, so this reconcile does not release it. */
function isSettled(live: KubeObject | undefined): boolean {
  return live !== undefined && isManaged(live) && heldHash(live) === undefined
}

function podOf(object: KubeObject | undefined): IPodSpec | undefined {
  return object && isWorkload(object) ? object.spec?.template?.spec : undefined
}

function mountsOf(object: KubeObject | undefined): string[] {
  return configsOf(podOf(object)).map(({ kind, name }) => `${kind} ${name}`)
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

function withoutHeldPart(pair: Pair): KubeObject {
  const { object } = pair
  const { reloaded = '' } = policyOf(object)
  const released = isReloadedKeyReleased(pair) && { data: { [reloaded]: dig(object, 'data', reloaded) } }
  return holding({ ...split(object).rest, ...released }, hashOf(object))
}

/** The other keys stay, since the held pods may run a version that would not start on ours. */
function isReloadedKeyReleased({ object, live }: Pair): boolean {
  const { reloaded } = policyOf(object)
  const stored = live && isManaged(live) && heldHash(live)
  if (!reloaded || !stored) return false
  return ownsField(live, ['data', reloaded]) || ![hashOf(object), ...earlierHashes(object, live)].includes(stored)
}

/** Claims grow under running pods, so their sizes end no hold. Nor does a reloaded key, whose hash follows a slash. */
function hashOf(object: KubeObject): string {
  const { reloaded } = policyOf(object)
  if (reloaded) {
    const { [reloaded]: text = null, ...data } = dig(object, 'data') as Record<string, unknown>
    return `${digestOf({ ...split(object).held, data })}/${digestOf(text)}`
  }
  const templates = isKind(StatefulSet, object) ? object.spec?.volumeClaimTemplates : undefined
  const volumeClaimTemplates = templates?.map((template) => withSize(template, 0))
  return digestOf({ ...split(object).held, ...(volumeClaimTemplates && { volumeClaimTemplates }) })
}

/** What an earlier release has stored: a hash of everything, with the claim templates as rendered or as they are live. */
function earlierHashes(object: KubeObject, live: KubeObject): string[] {
  const { held } = split(object)
  if (!isKind(StatefulSet, live) || !live.spec?.volumeClaimTemplates) return [digestOf(held)]
  return [held, { ...held, volumeClaimTemplates: live.spec.volumeClaimTemplates }].map((part) => digestOf(part))
}

function noticeOf(held: Pair[]): Finding {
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
  return containersOf(object).flatMap(({ name, image }) => {
    const running = containersOf(live).find((container) => container.name === name)?.image
    return running && running !== image ? [`the image ${running} to ${image}`] : []
  })
}
