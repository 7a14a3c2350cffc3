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

export function forEachComponent<T extends z.ZodType>(field: T) {
  return {
    compactor: field.describe('Compacts the index, and deletes expired logs.'),
    distributor: field.describe('Takes writes, and hands them to ingesters.'),
    ingester: field.describe('Holds recent logs, and stores them as chunks.'),
    querier: field.describe('Runs queries.'),
    queryFrontend: field.describe('Takes queries, and splits them among queriers.'),
    indexGateway: field.describe('Serves the index.'),
    gateway: field.describe('Authenticates and authorizes clients.'),
    ruler: field.describe('Evaluates rules.'),
    patternIngester: field.describe('Finds patterns in recent logs.'),
  }
}
