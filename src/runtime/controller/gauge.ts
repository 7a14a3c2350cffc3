import type { Resource } from '../api/kind.ts'

/** A metric with series for each resource of a kind. It is read at each scrape, so a resource that has gone leaves none. */
export interface ResourceGauge<T extends Resource = Resource> {
  name: string
  help: string
  labelNames: string[]
  /** It gets the resource as stored, valid or not. If it throws, only that resource has no series. */
  series(stored: T): [labels: Record<string, string>, value: number][]
}
