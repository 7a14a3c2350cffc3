/** A chart that makes up keys gives new ones on each render. Those that are in use have to stay. */

import { holdingGenerated, policyOf } from 'keelson'
import {
  ConfigMap,
  dig,
  isKind,
  isRecord,
  type KubeObject,
  Secret,
  sameJson,
  valueAt,
  withEncodedData,
} from 'keelson/kube'
import { caBundlePaths } from './trust.ts'

/** Dapr's charts since 1.12 have nothing of the sort, and so are rendered only once. */
export function mayHoldGenerated(object: KubeObject): boolean {
  if (isKind(Secret, object)) return Object.keys({ ...object.data, ...object.stringData }).length > 0
  return caBundlePaths(object).some((path) => valueAt(object, path))
}

/** @param again the same object from a second render, if there was one */
export function keepGenerated(
  object: KubeObject,
  again: KubeObject | undefined,
  live: KubeObject | undefined,
): KubeObject {
  const [first, second] = [withEncodedData(object), withEncodedData(again ?? object)]
  const varies = !sameJson(first, second)
  const settled = varies ? (settle(first, second, live) as KubeObject) : first
  // A chart that looks its key up repeats it from the second render on, so the policy is carried forward.
  const holdsKey =
    (varies && (isKind(Secret, object) || isKind(ConfigMap, object))) || (live && policyOf(live).generated)
  return holdsKey ? holdingGenerated(settled) : settled
}

function settle(first: unknown, second: unknown, live: unknown): unknown {
  if (Array.isArray(first))
    return first.map((item, index) => settle(item, valueAt(second, [index]), valueAt(live, [index])))
  if (!isRecord(first)) return first === second || typeof live !== typeof first ? first : live
  return Object.fromEntries(
    Object.entries(first).map(([key, value]) => [key, settle(value, dig(second, key), dig(live, key))]),
  )
}
