import * as z from 'zod'
import { int64, object } from './fields.ts'

const MAX_MESSAGE_LENGTH = 32_768

export const conditionSchema = object({
  type: z.string().max(316).describe('What it is about, such as Ready.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it is true.'),
  reason: z.string().min(1).max(1024).describe('Why, in one word.'),
  message: z.string().max(MAX_MESSAGE_LENGTH).describe('Why, in a sentence.'),
  observedGeneration: int64.optional().describe('The generation that it describes.'),
  lastTransitionTime: z.string().meta({ format: 'date-time' }).describe('When its status last changed.'),
})

/** A condition as it is stored in a status. */
export type Condition = z.infer<typeof conditionSchema>

/** What a condition says. The runtime adds its type, the generation and the time. */
export type StatedCondition = Pick<Condition, 'status' | 'reason' | 'message'>

/** Completes stated conditions. A transition time moves only when the status of its condition does. */
export function stampConditions(
  stated: Omit<Condition, 'lastTransitionTime'>[],
  previous: Condition[],
  generation: number | undefined,
  now: Date,
): Condition[] {
  return stated.map(({ type, status, reason, message }) => {
    const unchanged = previous.find((earlier) => earlier.type === type && earlier.status === status)
    return {
      type,
      status,
      reason,
      message: truncate(message, MAX_MESSAGE_LENGTH),
      observedGeneration: generation,
      lastTransitionTime: unchanged?.lastTransitionTime ?? timestamp(now),
    }
  })
}

export const storedProblemSchema = object({
  severity: z.string().describe('stalled needs a person. retrying and waiting may end without one.'),
  reason: z.string().describe('Why, in one word.'),
  message: z.string().describe('Why, in a sentence.'),
  field: z.string().optional().describe('The field at fault.'),
  subject: object({ kind: z.string().describe('Its kind.'), name: z.string().describe('Its name.') })
    .optional()
    .describe('The object at fault, in the same namespace.'),
  next: z.string().optional().describe('What to do about it.'),
})

/** A problem as it is stored in a status. */
export type StoredProblem = z.infer<typeof storedProblemSchema>

/**
 * A time to the second, as the server would store it.
 *
 * @example const status = { lastSync: timestamp(context.now) }
 */
export function timestamp(date: Date): string {
  return date.toISOString().replace(/\.\d+Z$/, 'Z')
}

/**
 * Cuts a text to a size in bytes, never inside a character.
 *
 * @example const message = truncate(error.message, 1024)
 */
export function truncate(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - 3))
  return `${text.slice(0, read)}...`
}
