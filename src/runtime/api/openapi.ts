import * as z from 'zod'
import { isRecord, type Path } from '../../kube/json.ts'
import { unknownField } from '../../kube/shapes.ts'
import type { Finding } from '../controller/problems.ts'
import type { OpenApiSchema } from './openapi-schema.ts'
import { covering } from './unions.ts'

const RULES = 'x-kubernetes-validations'

const generated = new WeakMap<z.ZodType, OpenApiSchema>()

/** The structural schema that a CRD needs. Refinements do not reach it: they run at admission and in each reconcile. */
export function openApiOf(schema: z.ZodType): OpenApiSchema {
  const openApi =
    generated.get(schema) ??
    structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input', unrepresentable: 'any' }) as OpenApiSchema)
  generated.set(schema, openApi)
  return openApi
}

/** zod states the whole range of an integer type as bounds, which `format` says already. */
const IMPLIED_BOUNDS: unknown[] = [Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, -(2 ** 31), 2 ** 31 - 1]

function structural({ oneOf, anyOf = oneOf, ...schema }: OpenApiSchema): OpenApiSchema {
  if (!Array.isArray(anyOf)) return withStructuralParts(schema)
  const common = covering(anyOf.map(structural))
  const rules = [common, schema].flatMap((part) => part?.[RULES] ?? [])
  return { ...common, ...schema, ...(rules.length > 0 && { [RULES]: rules }) }
}

function withStructuralParts({
  properties,
  additionalProperties,
  items,
  minimum,
  maximum,
  ...rest
}: OpenApiSchema): OpenApiSchema {
  const keepsUnknown = properties !== undefined && isRecord(additionalProperties)
  return {
    ...rest,
    ...(minimum !== undefined && !IMPLIED_BOUNDS.includes(minimum) && { minimum }),
    ...(maximum !== undefined && !IMPLIED_BOUNDS.includes(maximum) && { maximum }),
    ...(items && { items: structural(items) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, structural(field)])),
    }),
    ...(keepsUnknown && { 'x-kubernetes-preserve-unknown-fields': true }),
    ...(!properties && additionalProperties && { additionalProperties: structural(additionalProperties) }),
  }
}

function childSchema(schema: OpenApiSchema | undefined, step: string | number): OpenApiSchema | undefined {
  if (typeof step === 'number') return schema?.items
  return schema?.properties && Object.hasOwn(schema.properties, step)
    ? schema.properties[step]
    : schema?.additionalProperties
}

/** The fields that the API server would drop, each with the nearest name that it knows. */
export function* unknownFields(schema: OpenApiSchema | undefined, value: unknown, at: Path): Generator<Finding> {
  if (!schema || typeof value !== 'object' || value === null) return
  const closed = schema.properties && !schema['x-kubernetes-preserve-unknown-fields'] && !Array.isArray(value)
  for (const [step, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const field = childSchema(schema, step)
    if (!field && closed)
      yield { path: [...at, step], message: unknownField(String(step), Object.keys(schema.properties ?? {})) }
    yield* unknownFields(field, item, [...at, step])
  }
}

/** Drops nulls where the API server would: in the fields that the schema describes, and nowhere else. */
export function dropDescribedNulls(schema: OpenApiSchema | undefined, value: unknown): unknown {
  if (!schema) return value
  if (Array.isArray(value)) return value.map((item) => dropDescribedNulls(schema.items, item))
  if (!isRecord(value)) return value
  const fields: [string, unknown][] = []
  for (const name of Object.keys(value)) {
    const field = childSchema(schema, name)
    if (!field || value[name] !== null) fields.push([name, dropDescribedNulls(field, value[name])])
  }
  return Object.fromEntries(fields)
}
