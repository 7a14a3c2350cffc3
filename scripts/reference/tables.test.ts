import { expect, it } from 'vitest'
import * as z from 'zod'
import { duration, embedded, IMMUTABLE, int32, object, ruled } from '../../src/runtime/api/fields.ts'
import { openApiOf } from '../../src/runtime/api/openapi.ts'
import { fieldTables } from './tables.ts'

const linesOf = (fields) =>
  fieldTables({ spec: openApiOf(object(fields)) })
    .join('\n')
    .split('\n')
const strings = (names) => object(Object.fromEntries([...names].map((name) => [name, z.string()])))

it('gives each field its path, type, default, choices and rules', () => {
  const lines = linesOf({
    mode: z.enum(['a', '']).default('a').describe('How.'),
    uid: ruled(z.string().min(1), IMMUTABLE),
    zones: z.array(object({ skew: int32.min(1).optional() })).optional(),
    tenants: z.record(z.string(), object({ timeout: duration })).optional(),
    tolerations: z.array(embedded('Toleration')).optional(),
  })
  expect(lines.slice(3)).toEqual([
    '| `mode` | string | `a` | How. One of `a`, `""`. |',
    '| `uid` | string | **required** | Not empty. Rule: cannot be changed. |',
    '| `zones` | list of object | | |',
    '| `zones[].skew` | integer | | At least 1. |',
    '| `tenants` | map of object | | |',
    '| `tenants.*.timeout` | duration | **required** | |',
    '| `tolerations` | list of Toleration | | |',
  ])
})

it('gives a large object a table of its own, and lists the same fields once', () => {
  const lines = linesOf({ first: strings('abcdefghi'), second: strings('abcdefghi').describe('Other.') })
  expect(lines.slice(3, 6)).toEqual([
    '| `first` | [object](#specfirst) | **required** | |',
    '| `second` | object | **required** | Other. Has the fields of [`spec.first`](#specfirst). |',
    '### `spec.first`',
  ])
  expect(lines.filter((line) => line.startsWith('| `a` '))).toHaveLength(1)
})

it('keeps text as text', () => {
  const field = z.string().default('a|`b`').describe('# <b>__x__</b> | *y*\n[z](u) $1 a_b &lt; \\')
  expect(linesOf({ field }).at(-1)).toBe(
    '| `field` | string | `` a\\|`b` `` | \\# \\<b\\>\\_\\_x\\_\\_\\</b\\> \\| \\*y\\* \\[z\\](u) \\$1 a_b \\&lt; \\\\ |',
  )
})
