import { int32, object } from 'keelson'
import * as z from 'zod'
import { credentialMode, forEachComponent, ruleSet, schemaEntry } from './parts.ts'

export const stackStatusShape = {
  components: object(forEachComponent(z.record(z.string(), z.array(z.string()))))
    .partial()
    .optional()
    .describe("Each component's pods, by state."),
  storage: object({
    credentialMode: credentialMode.describe('As stated or worked out.'),
    schemas: z.array(schemaEntry).describe('The record of how logs have been stored.'),
  })
    .partial()
    .optional()
    .describe('How the object store is used.'),
  networkPolicyStatus: object({
    ruleSet: ruleSet.describe('The one in force.'),
    objectStorageAllowedEgressPorts: z.array(int32).describe('The ports that are open towards the object store.'),
  })
    .partial()
    .optional()
    .describe('What the network policies allow.'),
}
