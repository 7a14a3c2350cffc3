/** Reads counters from a page of metrics in Prometheus' text format. */

export interface Sample {
  /** As written, with their braces. */
  labels: string
  value: number
}

/** @param name a regular expression */
export function samples(metrics: string, name: string): Sample[] {
  const lines = metrics.matchAll(new RegExp(`^${name}(?<labels>\\{.*\\})? (?<value>\\S+)$`, 'gm'))
  return [...lines].map(({ groups }) => ({ labels: groups?.labels ?? '', value: Number(groups?.value) }))
}

export function sum(all: Sample[]): number {
  return all.reduce((total, { value }) => total + value, 0)
}
