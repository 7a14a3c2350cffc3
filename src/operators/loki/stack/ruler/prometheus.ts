/** Settings that the ruler has from Prometheus, in the form in which Loki reads them. */

import type { Relabel } from '../../api/ruler-config.ts'

export function relabelConfig({ sourceLabels, targetLabel, ...same }: Relabel): object {
  // Prometheus refuses these two actions with any field beside regex.
  if (same.action === 'labeldrop' || same.action === 'labelkeep') return { action: same.action, regex: same.regex }
  return { source_labels: sourceLabels, target_label: targetLabel, ...same }
}

/** The CRD allows an empty duration, and days, weeks and years. Most of Loki's settings know no unit above the hour. */
export function inHours(duration: string | undefined): string | undefined {
  const [long = '', ...counts] = /^(?:(\d+)y)?(?:(\d+)w)?(?:(\d+)d)?(?:(\d+)h)?/.exec(duration ?? '') ?? []
  if (!long) return duration || undefined
  const hours = [365 * 24, 7 * 24, 24, 1].reduce((sum, each, index) => sum + each * Number(counts[index] ?? 0), 0)
  return duration?.replace(long, `${hours}h`)
}
