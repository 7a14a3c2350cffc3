import type * as z from 'zod'
import type { Path } from '../../kube/json.ts'
import { rounded } from '../../kube/large-integers.ts'
import { MAX_DEPTH, pathPastLimit } from '../../kube/nesting.ts'
import { wrongType } from '../../kube/shapes.ts'
import { type Finding, InvalidInput } from '../controller/problems.ts'
import { dropDescribedNulls, openApiOf, unknownFields } from './openapi.ts'

/** Enough of a path that is too long to tell which field it is. */
const NAMED_STEPS = 4

/**
 * Reads a value as the API server would store it, with nulls dropped and defaults filled in.
 *
 * @param at where the value sits in its resource
 * @throws InvalidInput that names every field at fault
 *
 * @example const limits = parseField(object({ max: int32 }), JSON.parse(text), ['spec', 'limits'])
 */
export function parseField<T>(schema: z.ZodType<T>, value: unknown, at: Path): T {
  const tooDeep = pathPastLimit(value)
  if (tooDeep) {
    const message = `is nested past the limit of ${MAX_DEPTH} levels`
    throw new InvalidInput('InvalidSpec', { path: [...at, ...tooDeep.slice(0, NAMED_STEPS)], message })
  }
  const { data, error } = schema.safeParse(withoutDroppedNulls(schema, value ?? undefined), { error: explain })
  if (!error) return data
  // A field that is typed as a number takes the nearest one, or has the right complaint about it.
  const approximate = rounded(value)
  if (approximate !== value) return parseField(schema, approximate, at)
  const others = error.issues.filter(({ code }) => code !== 'unrecognized_keys')
  const problems = others.map(({ path, message }) => ({ path: [...at, ...(path as Path)], message }))
  throw new InvalidInput('InvalidSpec', [...unknownFieldsIn(schema, value, at), ...problems])
}

/**
 * Drops nulls where the API server would: in the fields that the schema describes, and nowhere else.
 *
 * @example const spec = withoutDroppedNulls(Greeting.spec, parseYaml(text))
 */
export function withoutDroppedNulls(schema: z.ZodType, value: unknown): unknown {
  return dropDescribedNulls(openApiOf(schema), value)
}

/**
 * The fields that the API server would drop from a value, each with the nearest name that it knows.
 *
 * @example const problems = unknownFieldsIn(Greeting.spec, parseYaml(text), ['spec'])
 */
export function unknownFieldsIn(schema: z.ZodType, value: unknown, at: Path): Finding[] {
  return [...unknownFields(openApiOf(schema), value, at)]
}

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required'
  switch (issue.code) {
    case 'invalid_type':
      return wrongType(TYPE_NAMES[issue.expected] ?? issue.expected, issue.input)
    case 'invalid_value':
      return `must be one of ${issue.values.map((value) => JSON.stringify(value)).join(', ')}`
    case 'too_small':
      return issue.origin === 'number'
        ? `must be at least ${issue.minimum}`
        : issue.minimum === 1
          ? 'must not be empty'
          : undefined
    case 'too_big':
      return issue.origin === 'number' ? `must be at most ${issue.maximum}` : undefined
    default:
      return undefined
  }
}
