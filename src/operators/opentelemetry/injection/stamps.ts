/** What a pod has been given, as its own metadata tells it. */
import { controllerOf, digestOf, type KubeObject, keyOf, type ObjectMeta } from 'keelson/kube'
import type { WorkloadName } from '../api/injection.ts'

export const STAMPS_ANNOTATION = 'keelson.dev/injected-from'

export interface Stamp {
  /** As `sourceOf` gives it. */
  source: string
  /** A hash of the resource's content, under which that can be found again. */
  revision: string
  /** A hash of as much of it as has reached this pod. */
  effect: string
}

/** By language, or under `sidecar`. */
export type Stamps = Record<string, Stamp>

const STAMP = /^([a-z-]{1,20})=([\w./-]{1,350})@(\w{16})\.(\w{16})$/
const MAX_STAMPS = 10

export function sourceOf({ kind, metadata }: Pick<KubeObject, 'kind' | 'metadata'>): string {
  return `${kind}/${keyOf(metadata)}`
}

export function shortHash(value: unknown): string {
  return digestOf(value).slice(0, 16)
}

export function stampsOf({ annotations }: Pick<ObjectMeta, 'annotations'>): Stamps {
  const entries = (annotations?.[STAMPS_ANNOTATION] ?? '').split(',', MAX_STAMPS).flatMap((text) => {
    const [, part, source = '', revision = '', effect = ''] = STAMP.exec(text) ?? []
    return part ? [[part, { source, revision, effect }]] : []
  })
  return Object.fromEntries(entries)
}

/** With no stamp, it takes the part's away. */
export function setStamp(metadata: ObjectMeta, part: string, stamp?: Stamp): void {
  const { [STAMPS_ANNOTATION]: earlier, ...others } = metadata.annotations ?? {}
  const text = Object.entries({ ...stampsOf(metadata), [part]: stamp })
    .flatMap(([name, one]) => (one ? `${name}=${one.source}@${one.revision}.${one.effect}` : []))
    .join(',')
  if (text || earlier) metadata.annotations = text ? { ...others, [STAMPS_ANNOTATION]: text } : others
}

/** What makes the pod. A Deployment names its ReplicaSets after itself and a label, so none has to be read. */
export function workloadOf(metadata: ObjectMeta, namespace: string): WorkloadName {
  const { kind = 'Pod', name = metadata.name } = controllerOf({ metadata } as KubeObject) ?? {}
  const suffix = `-${metadata.labels?.['pod-template-hash']}`
  return kind === 'ReplicaSet' && name.endsWith(suffix)
    ? { kind: 'Deployment', namespace, name: name.slice(0, -suffix.length) }
    : { kind, namespace, name }
}

export function idOf({ kind, namespace, name }: WorkloadName): string {
  return `${kind} ${namespace}/${name}`
}
