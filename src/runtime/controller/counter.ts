import type { KubeObject } from '../../kube/objects.ts'

type Labels = Record<string, string>

/**
 * A metric that counts for each resource, so that a resource that has gone leaves no series. List it in `counters`.
 *
 * @example
 * const calls = new ResourceCounter({ name: 'shop_calls_total', help: 'Calls to the shop.', labelNames: ['name'] })
 * calls.add(resource, { name: resource.metadata.name })
 */
export class ResourceCounter {
  readonly name: string
  readonly help: string
  readonly labelNames: string[]
  /** By the resource's UID, and then by the labels. Absent where metrics are not served. */
  #counts?: Map<string, Map<string, [Labels, number]>>

  constructor({ name, help, labelNames }: Pick<ResourceCounter, 'name' | 'help' | 'labelNames'>) {
    this.name = name
    this.help = help
    this.labelNames = labelNames
  }

  add({ metadata: { uid = '' } }: KubeObject, labels: Labels): void {
    if (!this.#counts) return
    const series = this.#counts.get(uid) ?? new Map<string, [Labels, number]>()
    const key = JSON.stringify(labels)
    this.#counts.set(uid, series.set(key, [labels, (series.get(key)?.[1] ?? 0) + 1]))
  }

  /** @internal Starts counting. The result gives the series of the resources that exist, and forgets the others. */
  serve(): (resources: KubeObject[]) => [Labels, number][] {
    const counts = new Map<string, Map<string, [Labels, number]>>()
    this.#counts = counts
    return (resources) => {
      const present = new Set(resources.map(({ metadata }) => metadata.uid))
      for (const uid of counts.keys()) if (!present.has(uid)) counts.delete(uid)
      return [...counts.values()].flatMap((series) => [...series.values()])
    }
  }
}
