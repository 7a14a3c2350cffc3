import { createPatch, type Operation } from 'rfc6902'
import { sameJson } from '../../kube/json.ts'
import { toJson } from '../../kube/large-integers.ts'

/**
 * The part of an AdmissionReview's response that turns one object into the other. A changed list is replaced whole, since
 * finding the shortest edit takes seconds for a few hundred items, and overflows the stack for a few thousand.
 */
export function patchBetween(given: object, mutated: object): object | undefined {
  const operations = createPatch(given, mutated, (before, value, pointer): Operation[] | undefined => {
    if (!Array.isArray(before)) return undefined
    return sameJson(before, value) ? [] : [{ op: 'replace', path: pointer.toString(), value }]
  })
  if (operations.length === 0) return undefined
  return { patchType: 'JSONPatch', patch: Buffer.from(toJson(operations)).toString('base64') }
}

/** A warning travels in an HTTP header, which cannot contain a line break. */
export function headerSafe(warning: string): string {
  return warning.replace(/\p{Cc}+/gu, ' ')
}
