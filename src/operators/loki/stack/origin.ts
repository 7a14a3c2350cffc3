/**
 * Tells a new stack from one that an earlier release or the Go operator started. The latter keeps its traffic and its pods.
 *
 * A restore drops the status, and brings a resource and its children back in any order, so the answer is in annotations.
 * A new stack marks its children. The other has a record on its config and on the resource, which is written once.
 */
import type { RenderContext } from 'keelson'
import { ConfigMap, type KubeObject, matchesSelector, type ObjectOf, StatefulSet, type StringMap } from 'keelson/kube'
import * as z from 'zod'
import { INGESTER } from './components.ts'
import { configMapName, type LokiConfig } from './config/loki-config.ts'
import type { Stack } from './stack.ts'

const NEW_ANNOTATION = 'keelson.dev/closed-by-default'
const RECORD_ANNOTATION = 'loki.keelson.dev/inherited'

const recordSchema = z.object({
  /** So that a copy of the resource under another name is a new stack. */
  name: z.string(),
  /** The pods' annotation as it was, which covered the tenants' limits too. */
  configHash: z.string(),
  /** The starts of the hashes that it stands for. */
  replaces: z.array(z.string()),
})
const PREFIX_LENGTH = 12

type Inherited = z.infer<typeof recordSchema>

export class Origin {
  readonly isNew: boolean
  readonly #stack: Stack
  readonly #liveFiles?: StringMap
  readonly #stored?: Inherited

  static async read(stack: Stack, context: RenderContext): Promise<Origin> {
    const own = <T extends KubeObject>(child: T | undefined): T | undefined =>
      child && matchesSelector({ matchLabels: stack.labels() }, child.metadata.labels) ? child : undefined
    const config = own(await context.current(ConfigMap, configMapName(stack)))
    return new Origin(stack, config, own(await context.current(StatefulSet, stack.child(INGESTER))))
  }

  private constructor(stack: Stack, config?: ObjectOf<typeof ConfigMap>, ingesters?: KubeObject) {
    this.#stack = stack
    this.#liveFiles = config?.data
    this.#stored = [config, stack.resource].map(recordOn).find((record) => record?.name === stack.name)
    const live = [config, ingesters].filter((child) => child !== undefined)
    const isMarked = live.some(({ metadata }) => metadata.annotations?.[NEW_ANNOTATION])
    this.isNew = isMarked || (live.length === 0 && !this.#stored)
  }

  /** What to store, and the hash to put on pods in place of one of the config's. */
  settle(config: LokiConfig): Settled {
    if (this.isNew) {
      const mark = { [NEW_ANNOTATION]: 'true' }
      return { annotations: { config: mark, ingesters: mark }, podHash: (hash) => hash }
    }
    const hashes = this.#stack.lokiComponents.map((component) => config.hashFor(component).slice(0, PREFIX_LENGTH))
    const record = this.#stored ?? {
      name: this.#stack.name,
      configHash: config.hashOfBothFiles(this.#liveFiles),
      replaces: [...new Set(hashes)],
    }
    const stored = { [RECORD_ANNOTATION]: JSON.stringify(record) }
    return {
      annotations: { config: stored, resource: stored },
      podHash: (hash) => (record.replaces.includes(hash.slice(0, PREFIX_LENGTH)) ? record.configHash : hash),
    }
  }
}

export interface Settled {
  annotations: { resource?: StringMap; config: StringMap; ingesters?: StringMap }
  podHash(hash: string): string
}

function recordOn(object: KubeObject | undefined): Inherited | undefined {
  const text = object?.metadata.annotations?.[RECORD_ANNOTATION]
  try {
    return text ? recordSchema.parse(JSON.parse(text)) : undefined
  } catch {
    return undefined
  }
}
