/** Finds the pods and namespaces that have to do with a resource, and keeps nothing of the others. */
import type { Sieve } from 'keelson/advanced'
import { Namespace, type ObjectMeta, Pod, type StringMap } from 'keelson/kube'
import type { WorkloadName } from '../api/injection.ts'
import { asksFor, INSTRUMENTATION_PREFIX, isTrue, referenceIn, SIDECAR_ANNOTATION } from '../injection/annotations.ts'
import { isMirror, UNFINISHED } from '../injection/draft.ts'
import { CONSENT_ANNOTATION, trustedBy } from '../injection/reach.ts'
import { type Stamps, stampsOf, workloadOf } from '../injection/stamps.ts'

/** All that is kept of a pod. */
export interface Sighting {
  name: string
  workload: WorkloadName
  annotations: StringMap
  stamps: Stamps
}

/** Past these, an annotation names nothing that exists. */
const [MAX_ANNOTATIONS, MAX_LENGTH] = [32, 1300]

/** The key of what says `true` in a namespace, beside those of `sourceOf`. */
export function anyIn(kind: string, namespace: string): string {
  return `${kind}/${namespace}/*`
}

export const EVERY = 'every'
export const consentTo = (namespace: string): string => `consent/${namespace}`
export const named = (namespace: string): string => `name/${namespace}`

function relevant({ annotations = {} }: ObjectMeta): StringMap {
  const kept = Object.entries(annotations)
    .filter(([key]) => key.startsWith(INSTRUMENTATION_PREFIX) || [SIDECAR_ANNOTATION, CONSENT_ANNOTATION].includes(key))
    .filter(([, value]) => value.length <= MAX_LENGTH)
  return Object.fromEntries(kept.slice(0, MAX_ANNOTATIONS))
}

function sourcesIn(annotations: StringMap, home: string): string[] {
  return Object.entries(annotations).flatMap(([key, text]) => {
    const isAgent = key.startsWith(`${INSTRUMENTATION_PREFIX}inject-`) && !key.endsWith('-container-names')
    const kind = key === SIDECAR_ANNOTATION ? 'OpenTelemetryCollector' : isAgent && 'Instrumentation'
    const value = text.trim()
    if (!kind || !asksFor(value)) return []
    const reference = referenceIn(value, home)
    return isTrue(value) ? anyIn(kind, home) : reference ? `${kind}/${reference.namespace}/${reference.name}` : []
  })
}

function podSieve(keysOf: (pod: Sighting) => string[]): Sieve<Sighting> {
  return {
    kind: Pod,
    fieldSelector: UNFINISHED,
    take(metadata) {
      const workload = workloadOf(metadata, metadata.namespace ?? '')
      const value = { name: metadata.name, workload, annotations: relevant(metadata), stamps: stampsOf(metadata) }
      return { keys: metadata.deletionTimestamp || isMirror(metadata) ? [] : keysOf(value), value }
    },
  }
}

/** Pods that name a resource themselves, or have something of one. */
export const ASKING_PODS = podSieve(({ annotations, stamps, workload }) => [
  ...sourcesIn(annotations, workload.namespace),
  ...Object.values(stamps).map(({ source }) => source),
])

/** For a namespace that asks for injection, and for a selector. */
export const PODS = podSieve(() => [EVERY])

export const NAMESPACES: Sieve<ObjectMeta> = {
  kind: Namespace,
  take(metadata) {
    const value = { name: metadata.name, annotations: relevant(metadata) }
    const [name = '', ...trusted] = trustedBy(value)
    const keys = [named(name), ...sourcesIn(value.annotations, name), ...trusted.map(consentTo)]
    return { keys: Object.keys(value.annotations).length > 0 ? keys : [], value }
  },
}
