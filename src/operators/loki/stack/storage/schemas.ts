import type { Finding } from 'keelson'
import { repeatedIndexes } from 'keelson/advanced'
import { compareText, DAY_MS, dig, parseYaml } from 'keelson/kube'
import type { SchemaEntry } from '../../api/lokistack.ts'

export const SCHEMA_REASON = 'InvalidObjectStorageSchema'
const PATH = ['spec', 'storage', 'schemas']

/** A change has to reach every pod before it takes effect, so an entry is fixed this long before its day. */
const NOTICE_MS = 2 * 3_600_000

export function startOf({ effectiveDate }: SchemaEntry): Date {
  return new Date(`${effectiveDate}T00:00:00Z`)
}

/** By date, and without the entries that repeat the version before them. */
export function reduceSchemas(schemas: SchemaEntry[]): SchemaEntry[] {
  return schemas
    .toSorted((a, b) => compareText(a.effectiveDate, b.effectiveDate))
    .filter((entry, index, all) => entry.version !== all[index - 1]?.version)
}

/**
 * What is wrong with the list, or would make logs unreadable that were stored under `history`.
 */
export function schemaProblems(schemas: SchemaEntry[], history: SchemaEntry[], now: Date): Finding[] {
  const indexes = new Map(schemas.map((entry, index) => [entry, index]))
  const problem = (message: string, entry?: SchemaEntry): Finding => ({
    path: entry ? [...PATH, indexes.get(entry) ?? 0] : PATH,
    message,
    reason: SCHEMA_REASON,
  })
  const repeated = repeatedIndexes(schemas.map(({ effectiveDate }) => effectiveDate))
  const malformed = schemas.flatMap((entry, index) => {
    if (startOf(entry).toJSON()?.slice(0, 10) !== entry.effectiveDate)
      return problem(`${entry.effectiveDate} is not a day of the calendar`, entry)
    return repeated.has(index) ? problem(`${entry.effectiveDate} appears twice`, entry) : []
  })
  if (malformed.length > 0) return malformed

  const fixed = (list: SchemaEntry[]): SchemaEntry[] =>
    reduceSchemas(list).filter((entry) => startOf(entry).getTime() < now.getTime() + NOTICE_MS)
  const [wanted, applied] = [fixed(schemas), fixed(history)]
  if (applied.length === 0)
    return wanted.length > 0 ? [] : [problem('needs an entry that is in effect already, with a date in the past')]

  const text = ({ version, effectiveDate }: SchemaEntry): string => `${version} from ${effectiveDate}`
  const without = (list: SchemaEntry[], others: SchemaEntry[]): SchemaEntry[] => {
    const known = new Set(others.map(text))
    return list.filter((entry) => !known.has(text(entry)))
  }
  const firstOpenDay = new Date(now.getTime() + NOTICE_MS + DAY_MS - 1).toISOString().slice(0, 10)
  return [
    ...without(applied, wanted).map((entry) =>
      problem(`must keep ${text(entry)}, or the logs stored under it could not be read`),
    ),
    ...without(wanted, applied).map((entry) =>
      problem(
        `${text(entry)} would apply to logs that are stored already. A new entry needs ${firstOpenDay} or later`,
        entry,
      ),
    ),
  ]
}

/** The schemas in a config that we or the Go operator wrote. One that cannot be read has none. */
export function schemasInConfig(config: string | undefined): SchemaEntry[] {
  try {
    const periods = dig(parseYaml(config ?? ''), 'schema_config', 'configs') as {
      from: string
      schema: SchemaEntry['version']
    }[]
    return periods.map(({ from, schema }) => ({ effectiveDate: from, version: schema }))
  } catch {
    return []
  }
}

/** `schemas` must be reduced. */
export function schemaInForce(schemas: SchemaEntry[], now: Date): SchemaEntry | undefined {
  return schemas.findLast((entry) => startOf(entry) <= now) ?? schemas[0]
}
