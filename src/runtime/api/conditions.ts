import * as z from 'zod'
import { int64, object } from './fields.ts'

const MAX_MESSAGE_LENGTH = 32_768

export const conditionSchema = object({
  type: z.string().max(316).describe('What it is about, such as Ready.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().min(1).max(1024).describe('Why, in one word.'),
  message: z.string().max(MAX_MESSAGE_LENGTH).describe('Why, in a sentence.'),
  observedGeneration: int64.optional().describe('The generation that it describes.'),
  lastTransitionTime: z.string().meta({ format: 'date-time' }).describe('When its status last changed.'),
})

/** A condition as it is stored in a status. */
export type Condition = z.infer<typeof conditionSchema>

/** A condition as a controller states it. The runtime adds the generation and the time. */
export type StatedCondition = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>

/** Completes stated conditions. A transition time moves only when the status of its condition does. */
export function stampConditions(
  stated: StatedCondition[],
  previous: Condition[],
  generation: number | undefined,
  now: Date,
): Condition[] {
  return stated.map((condition) => {
    const unchanged = previous.find(({ type, status }) => type === condition.type && status === condition.status)
    return {
      ...condition,
      message: truncate(condition.message, MAX_MESSAGE_LENGTH),
      observedGeneration: generation,
      lastTransitionTime: unchanged?.lastTransitionTime ?? timestamp(now),
    }
  })
}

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
