import * as z from 'zod'
import { DURATION_PATTERN } from '../../kube/duration.ts'
import { type JsonObject, withoutNulls } from '../../kube/json.ts'
import { checkShape, type ShapeName } from '../../kube/shapes.ts'

/** A map of known fields. An unknown one is an error, since it is either misspelt or something that we would ignore. */
export const object = z.strictObject

export const stringMap = z.record(z.string(), z.string())

export const int32 = z.int32().meta({ format: 'int32' })

export const int64 = z.int().meta({ format: 'int64' })

export const duration = z.string().regex(DURATION_PATTERN, 'must be a duration such as 30s or 1h15m')

/** A field of a shape that zod's JSON Schema cannot express in a form the API server takes. */
function described<T>(shape: string, schema: JsonObject): z.ZodType<T, T> {
  return z
    .custom<T>()
    .superRefine((value, context) => {
      const problems = value === undefined ? [{ path: [], message: 'is required' }] : checkShape(shape, value)
      for (const { path, message } of problems) context.addIssue({ code: 'custom', path: [...path], message })
    })
    .meta(schema)
}

const OPAQUE = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }

export const intOrString = described<number | string>('IntOrString', { 'x-kubernetes-int-or-string': true })

/** Any map, kept exactly as given, nulls included. */
export const freeform = described<JsonObject>('object', OPAQUE)

/** Any value at all, for where another operator's CRD takes any and the status has to say what is wrong with it. */
export const anything = z.unknown().meta({ 'x-kubernetes-preserve-unknown-fields': true })

/**
 * A Kubernetes type inside a custom resource. The CRD leaves it opaque, which keeps the CRD small, and parsing checks
 * it field by field.
 *
 * @example tolerations: z.array(embedded<IToleration>('Toleration'))
 */
export function embedded<T>(shape: ShapeName): z.ZodType<T, T> {
  // The server drops a null only where the CRD describes the field, and a null in an apply would claim the field.
  return described<T>(shape, OPAQUE).overwrite(withoutNulls)
}

/** A check in CEL that the API server makes by itself, with no webhook. One that names `oldSelf` runs on updates only. */
export interface Rule {
  rule: string
  message: string
}

/** @example uid: ruled(z.string(), IMMUTABLE).optional() */
export function ruled<T extends z.ZodType>(schema: T, ...rules: Rule[]): T {
  return schema.meta({ 'x-kubernetes-validations': rules })
}

/** The server compares only values that are there before and after. `staysSetOrUnset` on the parent covers the rest. */
export const IMMUTABLE: Rule = { rule: 'self == oldSelf', message: 'cannot be changed' }

export function staysSetOrUnset(field: string): Rule {
  return { rule: `has(self.${field}) == has(oldSelf.${field})`, message: `${field} cannot be added or removed` }
}

export function atMostOneOf(...fields: string[]): Rule {
  const given = fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')
  return { rule: `${given} <= 1`, message: `only one of ${fields.join(', ')} may be set` }
}
