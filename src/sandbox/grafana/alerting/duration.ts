import * as z from 'zod'

const DAY_MS = 86_400_000
const UNITS = Object.entries({ y: 365 * DAY_MS, w: 7 * DAY_MS, d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000, ms: 1 })
const PATTERN = new RegExp(`^(?:0|(?=.)${UNITS.map(([unit]) => `(?:(\\d+)${unit})?`).join('')})$`)

/** A duration in Prometheus's notation, which is stored as a number and so reads back in its shortest spelling. */
export const duration = z.string().regex(PATTERN, 'not a valid duration').transform(respell)

function respell(text: string): string {
  const amounts = PATTERN.exec(text)?.slice(1) ?? []
  let rest = UNITS.reduce((sum, [, size], index) => sum + Number(amounts[index] ?? 0) * size, 0)
  let spelling = ''
  for (const [unit, size] of UNITS) {
    // Years and weeks appear only where they leave no remainder.
    if (rest < size || (size > DAY_MS && rest % size > 0)) continue
    spelling += `${Math.floor(rest / size)}${unit}`
    rest %= size
  }
  return spelling || '0s'
}
