import { isRecord, parseDuration, sameJson } from 'keelson/kube'

/** Grafana leaves out, or fills in, what is empty, false or zero. Places in a list are kept. */
export function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => withoutEmpty(item) ?? null) : undefined
  if (!isRecord(value)) return value || undefined
  const fields = Object.entries(value).map(([name, item]) => [name, withoutEmpty(item)])
  return fields.some(([, item]) => item !== undefined) ? Object.fromEntries(fields) : undefined
}

export function alike(a: unknown, b: unknown): boolean {
  return sameJson(withoutEmpty(a), withoutEmpty(b))
}

export function pick(value: object, names: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(value).filter(([name]) => names.includes(name)))
}

export function omit<T extends object>(value: T, names: readonly string[]): Partial<T> {
  return Object.fromEntries(Object.entries(value).filter(([name]) => !names.includes(name))) as Partial<T>
}

const HOURS: Record<string, number> = { d: 24, w: 7 * 24, y: 365 * 24 }

/** Of a duration as Prometheus or Go writes it. Grafana gives each back in its shortest form. */
export function millisecondsOf(text: unknown): number | undefined {
  if (typeof text !== 'string') return undefined
  return parseDuration(
    text.replace(/(?<![\d.])([\d.]+)([dwy])/g, (_, amount, unit: string) => `${Number(amount) * (HOURS[unit] ?? 0)}h`),
  )
}

/** With its timings as text that does not depend on how they were written, and in which zero is not the same as unset. */
export function withPlainTimings(route: object): object {
  const timings = Object.entries(pick(route, ['group_wait', 'group_interval', 'repeat_interval']))
  return { ...route, ...Object.fromEntries(timings.map(([name, text]) => [name, millisecondsOf(text)?.toString()])) }
}

/** Whether something that should be locked against the UI is. Grafana refuses to unlock, so the reverse is not asked for. */
export function isLockedIfDue({ provenance }: { provenance?: string }, editable: boolean): boolean {
  return editable || Boolean(provenance)
}
