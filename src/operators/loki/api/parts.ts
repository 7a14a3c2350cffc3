/** What a LokiStack's spec and its status have in common. */
import { object } from 'keelson'
import * as z from 'zod'

export const schemaEntry = object({
  version: z.enum(['v11', 'v12', 'v13']).describe('The layout of the index and the chunks.'),
  effectiveDate: z
    .string()
    .regex(/^[0-9]{4,}-[0-9]{2}-[0-9]{2}$/, 'must be a date as YYYY-MM-DD')
    .describe('From midnight UTC of this day.'),
})

export const credentialMode = z.enum(['static', 'token', 'token-cco'])
export const ruleSet = z.enum(['None', 'RestrictIngressEgress'])

const COMPONENTS = {
  compactor: 'Compacts the index, and deletes expired logs.',
  distributor: 'Takes writes, and hands them to ingesters.',
  ingester: 'Holds recent logs, and stores them as chunks.',
  querier: 'Runs queries.',
  queryFrontend: 'Takes queries, and splits them among queriers.',
  indexGateway: 'Serves the index.',
  gateway: 'Authenticates and authorizes clients.',
  ruler: 'Evaluates rules.',
  patternIngester: 'Finds patterns in recent logs.',
}

export type ComponentField = keyof typeof COMPONENTS

/** @param own the fields of those components that differ from the rest */
export function forEachComponent<T extends z.ZodType, Own extends Partial<Record<ComponentField, z.ZodType>> = object>(
  field: T,
  own?: Own,
): Omit<Record<ComponentField, T>, keyof Own> & Own {
  const entries = Object.entries(COMPONENTS).map(([name, text]) => [
    name,
    (own?.[name as ComponentField] ?? field).describe(text),
  ])
  return Object.fromEntries(entries)
}
