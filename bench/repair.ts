import { EventEmitter, once } from 'node:events'
import type { Client } from '../src/kube/client.ts'
import { ConfigMap, make } from '../src/kube/kinds.ts'
import type { ObjectName } from '../src/kube/objects.ts'
import { listAndWatch } from '../src/kube/watch.ts'
import { NAMESPACE } from './workloads.ts'

const KEY = 'collector.yaml'
const PATIENCE_MS = 60_000

/** Times edits of ConfigMaps, from when the edit is sent until one watch shows the outcome. */
export class Editor {
  readonly #client: Client
  readonly #seen = new EventEmitter()
  readonly #stop = new AbortController()
  #edits = 0

  private constructor(client: Client) {
    this.#client = client
  }

  static async start(client: Client): Promise<Editor> {
    const editor = new Editor(client)
    await client.create(ConfigMap, make(ConfigMap, { name: 'bystander', namespace: NAMESPACE }, {}))
    void editor.#watch()
    await once(editor.#seen, 'listed')
    return editor
  }

  /** Milliseconds until an edit of a ConfigMap that is nobody's child is seen. */
  bareWrite(): Promise<number> {
    return this.#time({ name: 'bystander', namespace: NAMESPACE }, 'edited')
  }

  /** Milliseconds until an edit of a collector's config is seen undone. */
  repair(child: ObjectName): Promise<number> {
    return this.#time(child, 'repaired')
  }

  stop(): void {
    this.#stop.abort()
  }

  async #time(target: ObjectName, outcome: 'edited' | 'repaired'): Promise<number> {
    const seen = once(this.#seen, `${target.name} ${outcome}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    const sentAt = performance.now()
    const [[seenAt]] = await Promise.all([
      seen,
      this.#client.patch(ConfigMap, target, { data: { [KEY]: `edit ${this.#edits++}` } }),
    ])
    return seenAt - sentAt
  }

  async #watch(): Promise<void> {
    const options = { namespace: NAMESPACE, changesOnly: true, signal: this.#stop.signal }
    for await (const event of listAndWatch(this.#client, ConfigMap, options)) {
      if (event.type === 'listed') this.#seen.emit('listed')
      if (event.type !== 'changed') continue
      const { metadata, data } = event.object
      this.#seen.emit(`${metadata.name} ${data?.[KEY]?.startsWith('edit ') ? 'edited' : 'repaired'}`, performance.now())
    }
  }
}
