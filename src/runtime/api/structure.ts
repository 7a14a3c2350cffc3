/** What a CRD can and cannot say of a zod schema. It looks at zod's own tree, which is far quicker than making the CRD. */
import type * as z from 'zod'
import { formatPath, type Path } from '../../kube/json.ts'
import { openApiOf } from './openapi.ts'
import type { OpenApiSchema } from './openapi-schema.ts'

interface Definition {
  type: string
  checks?: z.core.$ZodCheck[]
  shape?: Record<string, z.ZodType>
  options?: z.ZodType[]
  items?: z.ZodType[]
  element?: z.ZodType
  valueType?: z.ZodType
  innerType?: z.ZodType
  in?: z.ZodType
}

const PLAIN =
  'string number boolean enum literal object array record optional nonoptional nullable default prefault readonly'.split(
    ' ',
  )

const ADVICE: Record<string, string | undefined> = {
  date: 'Use z.iso.datetime()',
  bigint: 'Use int64',
  tuple: 'Use an object, or a list of one type',
  union: 'Use z.discriminatedUnion, in which fields of one name have one type',
}

/** @throws Error that names the first field which the API server would refuse */
export function assertStructural(schema: z.ZodType, at: Path, above: z.ZodType[] = []): void {
  const { type } = definitionOf(schema)
  const refuse = (why: string): never => {
    throw new Error(`${formatPath(at)}: a CRD cannot describe ${why}`)
  }
  if (above.includes(schema) || type === 'lazy')
    refuse('a recursive schema. Use freeform, and parseField for each level')
  for (const [step, part] of partsOf(schema))
    assertStructural(part, step === undefined ? at : [...at, step], [...above, schema])
  if (!PLAIN.includes(type) && !isTyped(openApiOf(schema)))
    refuse(`this z.${type}. ${ADVICE[type] ?? 'Use freeform for any map'}`)
}

/** Whether it checks or changes more than its CRD does. */
export function goesBeyondCrd(schema: z.ZodType): boolean {
  const { type, checks = [] } = definitionOf(schema)
  const isRefined = checks.some(({ _zod }) => ['custom', 'overwrite'].includes(_zod.def.check))
  return isRefined || !PLAIN.includes(type) || partsOf(schema).some(([, part]) => goesBeyondCrd(part))
}

function isTyped({ type, items, ...rest }: OpenApiSchema): boolean {
  if (items) return isTyped(items)
  return Boolean(type ?? rest['x-kubernetes-int-or-string'] ?? rest['x-kubernetes-preserve-unknown-fields'])
}

function definitionOf(schema: z.ZodType): Definition {
  return schema._zod.def as Definition
}

function partsOf(schema: z.ZodType): [step: string | undefined, part: z.ZodType][] {
  const { shape = {}, options = [], items = [], element, valueType, innerType, in: input } = definitionOf(schema)
  const unnamed = [...options, ...items, element, valueType, innerType, input].filter((part) => part !== undefined)
  return [...Object.entries(shape), ...unnamed.map((part): [undefined, z.ZodType] => [undefined, part])]
}
