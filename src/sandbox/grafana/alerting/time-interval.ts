import * as z from 'zod'
import { orZero, text, withoutEmpty } from '../api/call.ts'

const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ')
const MONTHS = 'january february march april may june july august september october november december'.split(' ')

const clock = z.string().regex(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/)
const Times = z
  .object({ start_time: clock, end_time: clock })
  .refine(({ start_time, end_time }) => start_time < end_time, 'must start before it ends')

/** Each range is stored as two numbers, and so loses its spelling. */
export const TimeInterval = z
  .object({
    times: orZero(z.array(Times), []),
    weekdays: ranges({ read: (name) => positionOf(name, WEEKDAYS), write: (day) => WEEKDAYS[day - 1] }),
    days_of_month: ranges({ read: dayOfMonth, rank: (day) => (day < 0 ? 32 + day : day) }),
    months: ranges({ read: (name) => positionOf(name, MONTHS) || wholeNumber(name) }),
    years: ranges({ read: wholeNumber }),
    location: text.refine(isTimeZone, 'unknown time zone'),
  })
  .transform(withoutEmpty)

interface Notation {
  /** NaN for text that is not valid. */
  read(text: string): number
  write?(value: number): string | undefined
  /** A range may not end at a lower rank than it begins. */
  rank?(value: number): number
}

function ranges({ read, write = String, rank = Number }: Notation) {
  const range = z
    .string()
    .transform((spelling) => spelling.toLowerCase().split(':').map(read))
    .refine(
      ([from = Number.NaN, to = from, ...more]) => more.length === 0 && rank(from) <= rank(to),
      'not a valid range',
    )
    .transform((ends) => [...new Set(ends)].map((end) => write(end)).join(':'))
  return orZero(z.array(range), [])
}

function positionOf(name: string, names: string[]): number {
  return names.indexOf(name) + 1 || Number.NaN
}

function wholeNumber(digits: string): number {
  return /^[-+]?\d+$/.test(digits) ? Number(digits) : Number.NaN
}

function dayOfMonth(digits: string): number {
  const day = wholeNumber(digits)
  return day !== 0 && Math.abs(day) <= 31 ? day : Number.NaN
}

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === '' || timeZone === 'Local' || Boolean(new Intl.DateTimeFormat('en', { timeZone }))
  } catch {
    return false
  }
}
