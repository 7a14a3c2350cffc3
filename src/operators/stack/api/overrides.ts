import { freeform, object, stringMap } from 'keelson'
import * as z from 'zod'

export function overridesOf(kind: string) {
  return {
    metadata: object({
      labels: stringMap.describe("Added to the stack's own labels, which the child gets too."),
      annotations: stringMap.describe("The child's annotations."),
    })
      .partial()
      .describe(`Labels and annotations for the ${kind}.`),
    spec: freeform.describe(
      `Merged into the spec of the ${kind}. Maps merge, and so do lists of named items. Any other list is replaced, and null removes a field.`,
    ),
  }
}

export function switchable(kind: string, fallback: string) {
  return object({
    enabled: z.boolean().describe(`Whether the ${kind} exists. Default: ${fallback}.`),
    ...overridesOf(kind),
  }).partial()
}

export type Overrides = Omit<z.infer<ReturnType<typeof switchable>>, 'enabled'>
