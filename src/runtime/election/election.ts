import { aborted } from '../../kube/backoff.ts'
import type { Client } from '../../kube/client.ts'
import { Lease } from '../../kube/kinds.ts'
import { keyOf, type ObjectName } from '../../kube/objects.ts'
import type { Caches } from '../cache/caches.ts'
import type { Logger } from '../log.ts'
import type { Meter } from '../metrics/meter.ts'
import { LeaderTerms } from './leader-terms.ts'
import { Contender, type LeaseTiming } from './lease.ts'
import type { LeaseScope } from './lease-scope.ts'

export interface ElectionOptions {
  lease: Required<ObjectName>
  /** No two running processes may share it. One that is restarted under its old identity leads again at once. */
  identity: string
  timing: LeaseTiming
}

export interface ElectionServices {
  /** With a pool of its own, so that a renewal never waits behind a backlog of reconciles. */
  client: Client
  caches: Caches
  scope: LeaseScope
  log: Logger
  meter?: Meter
}

/** Chooses the one replica that writes. The others keep their caches and serve webhooks, as does a leader that is deposed. */
export class Election {
  readonly terms = new LeaderTerms()
  readonly timing: LeaseTiming
  readonly client: Client
  readonly #contender: Contender
  readonly #stop = new AbortController()
  readonly #running: Promise<void>

  constructor({ lease, identity, timing }: ElectionOptions, { client, caches, scope, log, meter }: ElectionServices) {
    const { store, watcher } = caches.named(Lease, lease)
    const onChange = (): void => {
      const leads = this.#contender.isHolding
      if (leads === this.terms.isOpen) return
      log[leads || this.#stop.signal.aborted ? 'info' : 'warn'](
        { lease: keyOf(lease), identity },
        leads ? 'became the leader' : 'stopped leading',
      )
      this.terms.set(leads)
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
      scope,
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

  /** Call it once all reconciles and effects have ended. */
  async resign(): Promise<void> {
    const wasLeading = this.#contender.isHolding
    this.#stop.abort()
    await this.#running
    if (wasLeading) await this.#contender.release()
    await this.client.close()
  }
}
