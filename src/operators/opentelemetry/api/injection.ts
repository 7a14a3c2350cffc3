/** The fields that an Instrumentation and a sidecar collector have in common. */
import { embedded, int32, int64, object, stringMap } from 'keelson'
import type { LabelSelector } from 'keelson/kube'
import * as z from 'zod'

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number]

export const podSelector = object({
  matchLabels: stringMap.optional().describe('Labels that a pod must have.'),
  matchExpressions: z
    .array(embedded<Requirement>('LabelSelectorRequirement'))
    .optional()
    .describe("Conditions on a pod's labels."),
})

export const rollout = object({
  strategy: z.enum(['Manual', 'Automatic']).describe('Manual, the default, restarts nothing.'),
  maxConcurrent: int32.min(1).max(50).describe('How many workloads restart at once. Default 2.'),
  minReadySeconds: int32.min(0).describe('How long the new pods must stay ready before the next starts. Default 30.'),
  progressDeadlineSeconds: int32
    .min(1)
    .describe('How long a restart may go without a new pod before it counts as failed. Default 600.'),
}).partial()

const workload = {
  kind: z.string().describe("That of the pod's owner, or Pod if it has none."),
  namespace: z.string().describe('Its namespace.'),
  name: z.string().describe('Its name.'),
  message: z.string().optional().describe('Why it stays so.'),
}

const restart = object({
  ...workload,
  state: z
    .enum(['Restarting', 'Reverted', 'Ineffective'])
    .describe('Reverted has turned unhealthy, and was put back. Ineffective has not changed the pods.'),
  since: z.string().describe('When it began.'),
  revertedAt: z.string().optional().describe('When it failed.'),
  tries: int32.describe('Restarts so far for this revision.'),
  revision: z.string().describe('The revision that it is for.'),
  resourceGeneration: int64.describe("This resource's generation when the state was entered."),
  workloadGeneration: int64.describe("The workload's generation before the restart."),
  previous: stringMap.describe('The revision that the pods had, by language or under sidecar.'),
  previousMark: z.string().optional().describe("What the template's annotation was."),
})

const standing = object({
  ...workload,
  state: z.enum(['current', 'stale', 'missed']).describe('That of its pod which is furthest behind.'),
})

export const injectionStatus = object({
  revision: z.string().describe('A hash of what new pods get.'),
  current: int32.describe('Workloads whose pods have all that.'),
  stale: int32.describe('Workloads with a pod that has something else.'),
  missed: int32.describe('Workloads with a pod that asks for it and lacks it.'),
  workloads: z.array(standing).describe('Up to 200 of them, the current ones last.'),
  restarts: z.array(restart).optional().describe('Those under way, and those that have failed.'),
})

export type InjectionStatus = z.infer<typeof injectionStatus>
export type Restart = z.infer<typeof restart>
export type Standing = z.infer<typeof standing>
export type WorkloadName = Pick<Standing, 'kind' | 'namespace' | 'name'>

/** The fields of a spec that say which pods it reaches. */
export interface Reach {
  selector?: z.infer<typeof podSelector> & { language?: string; containers?: string[] }
  rollout?: z.infer<typeof rollout>
}
