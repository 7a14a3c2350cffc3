import { parseDuration } from 'keelson/kube'
import { promDuration } from '../api/rules.ts'

const DAY = 86_400_000
const UNIT_MS: Record<string, number> = { y: 365 * DAY, w: 7 * DAY, d: DAY, h: 3_600_000, m: 60_000, s: 1000, ms: 1 }
/** Go counts nanoseconds in an int64. */
const MAX_MS = 2 ** 63 / 1e6

export function isPromDuration(text: string): boolean {
  if (text === '' || !promDuration.safeParse(text).success) return false
  const parts = Array.from(text.matchAll(/(\d+)(\D*)/g), ([, count, unit = '']) => Number(count) * (UNIT_MS[unit] ?? 0))
  return parts.reduce((sum, part) => sum + part) < MAX_MS
}

/** As Prometheus or Go writes one. */
export function isDuration(text: string): boolean {
  return isPromDuration(text) || Math.abs(parseDuration(text) ?? MAX_MS) < MAX_MS
}

/** Whether a size such as 1.5MiB fits in 64 bits. */
export function isSize(text: string): boolean {
  const [, amount, prefix = '', binary] = /^([\d.]+)([KMGT]?)(i?)/i.exec(text) ?? []
  return Number(amount) * (binary ? 1024 : 1000) ** (prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0) < 2 ** 64
}
