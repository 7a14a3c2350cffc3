/** What a difference means for the pods, and how it may be shown. */
import { dig, sameJson, withSortedKeys } from '../../kube/json.ts'
import { Secret } from '../../kube/kinds.ts'
import { isKind, type KubeObject, type StringMap } from '../../kube/objects.ts'
import { isWorkload, podCounts } from '../../kube/workloads.ts'
import { canKeepPods, immutableChanges } from '../../runtime/apply/immutable.ts'
import { withoutRuntimeKeys } from '../../runtime/apply/metadata.ts'
import { trim } from '../../runtime/cache/store.ts'
import { contentOf, type Difference } from './overlay.ts'

export interface Impact {
  /** `relabelled` is a write that changes nothing but Keelson's own labels and annotations, as in a takeover. */
  action: 'created' | 'changed' | 'replaced' | 'deleted' | 'relabelled'
  /** The object's two states without the server's fields, our labels and annotations and any Secret's values. */
  before?: KubeObject
  after?: KubeObject
  /** The fields for which it is replaced. */
  immutable: string[]
  /** How many running pods would be made anew, or stopped if the workload is deleted. */
  pods: number
  /** Why a changed pod template would not roll out by itself. */
  stalled?: string
}

/** Undefined if nothing would be written. */
export function impactOf({ before, after }: Difference): Impact | undefined {
  const stored = [before, after].map((object) => object && withoutEmptyMaps(contentOf(trim(object))))
  const isReplaced = before && after && before.metadata.uid !== after.metadata.uid
  if (!isReplaced && sameJson(stored[0], stored[1])) return undefined
  const [from, to] = masked(stored.map((object) => object && shown(object)))
  const running = before && isWorkload(before) ? podCounts(before).current : 0
  const impact = { before: from, after: to, immutable: [], pods: running }
  if (!before || !after) return { ...impact, action: before ? 'deleted' : 'created' }
  const isNewTemplate = running > 0 && !sameJson(dig(before, 'spec', 'template'), dig(after, 'spec', 'template'))
  const stalled = isNewTemplate ? stallOf(after) : undefined
  const pods = isNewTemplate && !stalled ? running : 0
  if (isReplaced) {
    const rolling = canKeepPods(before, after) && { pods, stalled }
    return { ...impact, ...rolling, action: 'replaced', immutable: immutableChanges(before, after) }
  }
  return { ...impact, action: sameJson(from, to) ? 'relabelled' : 'changed', pods, stalled }
}

function stallOf(workload: KubeObject): string | undefined {
  if (dig(workload, 'spec', 'paused') === true) return 'it is paused'
  return dig(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete' ? 'its update strategy is OnDelete' : undefined
}

function shown(object: KubeObject): KubeObject {
  const { name, namespace, labels, annotations } = withoutRuntimeKeys(object.metadata)
  // A Deployment's controller keeps this one.
  const { 'deployment.kubernetes.io/revision': _, ...notes } = annotations ?? {}
  return withSortedKeys(withoutEmptyMaps({ ...object, metadata: { name, namespace, labels, annotations: notes } }))
}

/** An object whose only annotation is kubectl's own is the same as one with none. */
function withoutEmptyMaps(object: KubeObject): KubeObject {
  const unlessEmpty = (map: StringMap = {}): StringMap | undefined => (Object.keys(map).length > 0 ? map : undefined)
  const { labels, annotations } = object.metadata
  return {
    ...object,
    metadata: { ...object.metadata, labels: unlessEmpty(labels), annotations: unlessEmpty(annotations) },
  }
}

/** As kubectl does it: each key stays, and says whether its value differs. */
function masked([before, after]: (KubeObject | undefined)[]): (KubeObject | undefined)[] {
  const mask = (object: KubeObject | undefined, other: KubeObject | undefined, side: string): typeof object => {
    if (!object || !isKind(Secret, object)) return object
    const data = Object.entries(object.data ?? {}).map(([key, value]) => {
      const isSame = (dig(other, 'data', key) ?? value) === value
      return [key, isSame ? '***' : `*** (${side})`]
    })
    const { apiVersion, kind, metadata, type, immutable } = object
    return { apiVersion, kind, metadata, type, immutable, data: Object.fromEntries(data) } as KubeObject
  }
  return [mask(before, after, 'before'), mask(after, before, 'after')]
}
