import * as z from 'zod'
import { DURATION_PATTERN } from '../../kube/duration.ts'
import { type JsonObject, withoutNulls } from '../../kube/json.ts'
import { checkShape, type ShapeName } from '../../kube/shapes.ts'

/**
 * A map of known fields. An unknown one is an error, since it is either misspelt or something that we would ignore.
 *
 * @example const spec = object({ to: z.string().describe('Whom to greet.') })
 */
export const object = z.strictObject

/**
 * A field for labels, annotations and the like.
 *
 * @example const spec = object({ podLabels: stringMap.optional() })
 */
export const stringMap = z.record(z.string(), z.string())

/**
 * A field for a whole number of 32 bits, as Kubernetes has for counts and ports.
 *
 * @example const spec = object({ replicas: int32.min(0).default(1) })
 */
export const int32 = z.int32().meta({ format: 'int32' })

/**
 * A field for a larger whole number.
 *
 * @example const spec = object({ maxBytes: int64.optional() })
 */
export const int64 = z.int().meta({ format: 'int64' })

/**
 * A field for a duration such as `1h30m`. `parseDuration` reads it.
 *
 * @example const spec = object({ interval: duration.default('5m') })
 */
export const duration = z.string().regex(DURATION_PATTERN, 'must be a duration such as 30s or 1h15m')

/**
 * A setting for an address, as `HOST:PORT`.
 *
 * @example const settings = z.object({ chatAddress: hostPort.optional().describe('where to announce') })
 */
export const hostPort = z.string().transform((text, context) => {
  const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? []
  const host = ipv6 ?? name
  if (host && Number(port) > 0 && Number(port) < 65_536) return { host, port: Number(port) }
  context.addIssue({ code: 'custom', message: `"${text}" is not HOST:PORT` })
  return z.NEVER
})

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

/**
 * A field such as `maxUnavailable`, which takes a number or a text.
 *
 * @example const spec = object({ maxUnavailable: intOrString.default('25%') })
 */
export const intOrString = described<number | string>('IntOrString', { 'x-kubernetes-int-or-string': true })

/**
 * Any map, kept exactly as given, nulls included.
 *
 * @example const spec = object({ values: freeform.optional() })
 */
export const freeform = described<JsonObject>('object', OPAQUE)

/**
 * A Kubernetes type inside a custom resource. The CRD leaves it opaque, which keeps the CRD small, and parsing checks
 * it field by field.
 *
 * @example const spec = object({ tolerations: z.array(embedded<{ key?: string }>('Toleration')).optional() })
 */
export function embedded<T>(shape: ShapeName): z.ZodType<T, T> {
  // The server drops a null only where the CRD describes the field, and a null in an apply would claim the field.
  return described<T>(shape, { ...OPAQUE, title: shape }).overwrite(withoutNulls)
}

/** A check in CEL that the API server makes by itself, with no webhook. One that names `oldSelf` runs on updates only. */
export interface Rule {
  rule: string
  message: string
}

/**
 * Adds CEL rules to a field.
 *
 * @example const uid = ruled(z.string(), { rule: "self != 'general'", message: 'is reserved' })
 */
export function ruled<T extends z.ZodType>(schema: T, ...rules: Rule[]): T {
  return schema.meta({ 'x-kubernetes-validations': rules })
}

/**
 * A rule against any change. It applies only to a value that is there before and after, and `staysSetOrUnset` covers the rest.
 *
 * @example const spec = object({ uid: ruled(z.string(), IMMUTABLE) })
 */
export const IMMUTABLE: Rule = { rule: 'self == oldSelf', message: 'cannot be changed' }

/**
 * A rule for a map, against adding or removing one of its fields.
 *
 * @example ruled(object({ uid: z.string().optional() }), staysSetOrUnset('uid'))
 */
export function staysSetOrUnset(field: string): Rule {
  return { rule: `has(self.${field}) == has(oldSelf.${field})`, message: `${field} cannot be added or removed` }
}
