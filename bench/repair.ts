import { EventEmitter, once } from 'node:events'
import type { Client } from '../src/kube/client.ts'
import { ConfigMap, make } from '../src/kube/kinds.ts'
import type { KubeObject, ObjectName, ObjectOf } from '../src/kube/objects.ts'
import { listAndWatch } from '../src/kube/watch.ts'
import { CONFIG_FILE } from '../src/operators/opentelemetry/collector/config-map.ts'
import { withoutRuntimeKeys } from '../src/runtime/apply/metadata.ts'
import { NAMESPACE } from './workloads.ts'

const BYSTANDER = { name: 'bystander', namespace: NAMESPACE }
const EDIT = '# edit'
const PATIENCE_MS = 60_000

/** Times edits of collectors' configs, from when the edit is sent until one watch shows the outcome. */
export class Editor {
  readonly #client: Client
  readonly #config?: string
  readonly #seen = new EventEmitter()
  readonly #stop = new AbortController()
  #edits = 0

  private constructor(client: Client, config?: string) {
    this.#client = client
    this.#config = config
  }

  /** @param child is copied, for the bare writes */
  static async start(client: Client, { metadata, data }: ObjectOf<typeof ConfigMap>): Promise<Editor> {
    const editor = new Editor(client, data?.[CONFIG_FILE])
    await client.apply(
      ConfigMap,
      make(ConfigMap, { ...BYSTANDER, labels: withoutRuntimeKeys(metadata).labels }, { data }),
    )
    void editor.#watch()
    await once(editor.#seen, 'listed')
    return editor
  }

  /** Milliseconds until an edit of a copy that is nobody's child is seen. */
  bareWrite(): Promise<number> {
    return this.#time(BYSTANDER, 'edited')
  }

  /** Milliseconds until the same edit of a child is seen undone. */
  repair({ metadata }: KubeObject): Promise<number> {
    return this.#time(metadata, 'repaired')
  }

  stop(): void {
    this.#stop.abort()
  }

  async #time(target: ObjectName, outcome: 'edited' | 'repaired'): Promise<number> {
    const seen = once(this.#seen, `${target.name} ${outcome}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    const data = { [CONFIG_FILE]: `${EDIT} ${this.#edits++}\n${this.#config}` }
    const sentAt = performance.now()
    const [[seenAt]] = await Promise.all([seen, this.#client.patch(ConfigMap, target, { data })])
    return seenAt - sentAt
  }

  async #watch(): Promise<void> {
    const options = { namespace: NAMESPACE, changesOnly: true, signal: this.#stop.signal }
    await listAndWatch(this.#client, ConfigMap, options, (event) => {
      if (event.type === 'listed') this.#seen.emit('listed')
      if (event.type !== 'changed') return
      const { metadata, data } = event.object
      const outcome = data?.[CONFIG_FILE]?.startsWith(EDIT) ? 'edited' : 'repaired'
      this.#seen.emit(`${metadata.name} ${outcome}`, performance.now())
    })
  }
}
