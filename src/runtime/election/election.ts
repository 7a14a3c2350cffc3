import { aborted } from '../../kube/backoff.ts'
import type { Client } from '../../kube/client.ts'
import { Lease } from '../../kube/kinds.ts'
import { keyOf, type ObjectName } from '../../kube/objects.ts'
import type { Caches } from '../cache/caches.ts'
import type { Logger } from '../log.ts'
import type { Meter } from '../metrics/meter.ts'
import { Contender, type LeaseTiming } from './lease.ts'
import type { Remit } from './remit.ts'
import { Tenure } from './tenure.ts'

export interface ElectionOptions {
  lease: Required<ObjectName>
  /** No two running processes may share it. One that is restarted under its old identity leads again at once. */
  identity: string
  timing: LeaseTiming
}

export interface ElectionServices {
  /** With a pool of its own, so that a renewal never waits behind a backlog of passes. */
  client: Client
  caches: Caches
  remit: Remit
  log: Logger
  meter?: Meter
}

/** Chooses the one replica that writes. The others keep their caches and serve webhooks, as does a leader that is deposed. */
export class Election {
  readonly tenure = new Tenure()
  readonly timing: LeaseTiming
  readonly client: Client
  readonly #contender: Contender
  readonly #stop = new AbortController()
  readonly #running: Promise<void>

  constructor({ lease, identity, timing }: ElectionOptions, { client, caches, remit, log, meter }: ElectionServices) {
    const { store, watcher } = caches.named(Lease, lease)
    const onChange = (): void => {
      const leads = this.#contender.isHolding
      if (leads === this.tenure.isOpen) return
      log[leads || this.#stop.signal.aborted ? 'info' : 'warn'](
        { lease: keyOf(lease), identity },
        leads ? 'became the leader' : 'stopped leading',
      )
      this.tenure.set(leads)
      meter?.leading(lease.name, leads)
    }
    meter?.leading(lease.name, false)
    this.timing = timing
    this.client = client
    this.#contender = new Contender({
      client: this.client,
      store,
      lease,
      identity,
      timing,
      remit,
      log,
      onChange,
    })
    store.subscribe(({ source }) => source !== 'write' && this.#contender.wake())
    const { signal } = this.#stop
    this.#running = Promise.race([watcher.settled, aborted(signal)]).then(() => this.#contender.run(signal))
  }

  /** Throws unless a write may be sent at this very moment. */
  assertLeading(): void {
    if (!this.#contender.isHolding) throw new Error('this replica is no longer the leader')
  }

  /** Call it once all passes and effects have ended. */
  async resign(): Promise<void> {
    const wasLeading = this.#contender.isHolding
    this.#stop.abort()
    await this.#running
    if (wasLeading) await this.#contender.release()
    await this.client.close()
  }
}
