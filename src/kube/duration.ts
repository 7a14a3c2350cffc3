/** Durations as Go writes them, such as `1h30m` or `1.5s`. */
export const DURATION_PATTERN = /^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$/

/**
 * A day, in milliseconds.
 *
 * @example context.wakeAt(new Date(context.now.getTime() + DAY_MS))
 */
export const DAY_MS = 86_400_000

const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

/**
 * A duration in milliseconds, or undefined if the text is not one.
 *
 * @example parseDuration('1m30s') // 90000
 */
export function parseDuration(text: string): number | undefined {
  if (!DURATION_PATTERN.test(text)) return undefined
  const total = [...text.matchAll(/([\d.]+)([^\d.]+)/g)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0),
    0,
  )
  return text.startsWith('-') ? -total : total
}

/**
 * Writes milliseconds as Go writes a duration.
 *
 * @example formatDuration(90_000) // '1m30s'
 */
export function formatDuration(ms: number): string {
  const [hours, minutes, seconds] = [
    Math.floor(ms / 3_600_000),
    Math.floor(ms / 60_000) % 60,
    Math.round(ms % 60_000) / 1000,
  ]
  return `${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${seconds}s`
}
