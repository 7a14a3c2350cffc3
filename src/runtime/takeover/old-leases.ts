import { aborted } from '../../kube/backoff.ts'
import type { KubeClient } from '../../kube/client.ts'
import { Lease } from '../../kube/kinds.ts'
import { keyOf } from '../../kube/objects.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import { LeaderTerms } from '../election/leader-terms.ts'
import { Contender, type LeaseTiming } from '../election/lease.ts'
import type { Logger } from '../log.ts'
import type { Meter } from '../metrics/meter.ts'
import { isOurHolder, OUR_HOLDER, type Predecessor } from './predecessor.ts'

export interface OldLeasesOptions {
  client: KubeClient
  caches: Caches
  log: Logger
  meter?: Meter
  timing: LeaseTiming
  /** The same for all replicas, so that one hands over to the next with no gap in which the old operator could lead. */
  installation: string
  /** Where to look. Default everywhere. */
  namespaces?: string[]
}

const LAST_RENEWAL = 'keelson.dev/last-renewal-of-predecessor'

/** Holds each Lease that a predecessor has left, so that it cannot lead while we do. None is created for it. */
export class OldLeases {
  /** Open while the predecessor leads nowhere. */
  readonly terms = new LeaderTerms()
  readonly #predecessor: Predecessor
  readonly #options: OldLeasesOptions
  readonly #caches: Cache<Lease>[]
  readonly #contenders = new Map<string, { contender: Contender; stop: AbortController; running: Promise<void> }>()
  #active = false
  #waitingFor?: string

  constructor(predecessor: Predecessor, options: OldLeasesOptions) {
    const { caches, namespaces = [undefined] } = options
    this.#predecessor = predecessor
    this.#options = options
    this.#caches = [...new Set(predecessor.leases)].flatMap((name) =>
      namespaces.map((namespace) =>
        caches.objects(Lease, { namespace, fieldSelector: `metadata.name=${name}`, everywhere: true }),
      ),
    )
    for (const { store, watcher } of this.#caches) {
      watcher.onStateChange(() => this.#review())
      store.subscribe(({ current, source }) => {
        if (current && source !== 'write') this.#contenders.get(keyOf(current.metadata))?.contender.wake()
        this.#review()
      })
    }
  }

  /** The predecessor's last sign of life, if it has left one. */
  get stoppedAt(): number | undefined {
    const leases = this.#caches.flatMap(({ store }) => store.values())
    return (
      Math.max(0, ...leases.map(({ metadata }) => Date.parse(metadata.annotations?.[LAST_RENEWAL] ?? '') || 0)) ||
      undefined
    )
  }

  /** Contends until `term` aborts. The Leases are then left to run out. */
  async hold(term: AbortSignal): Promise<void> {
    const ended = aborted(term)
    await Promise.race([Promise.all(this.#caches.map(({ watcher }) => watcher.settled)), ended])
    this.#active = !term.aborted
    this.#review()
    await ended
    this.#active = false
    const running = [...this.#contenders.values()].map(({ running }) => running)
    this.#review()
    await Promise.all(running)
  }

  #review(): void {
    const leases = this.#caches.flatMap(({ store }) =>
      (this.#active ? store.values() : []).map((lease) => ({ store, lease })),
    )
    const keys = leases.map(({ lease }) => keyOf(lease.metadata))
    for (const [key, { stop }] of this.#contenders) {
      if (keys.includes(key)) continue
      this.#contenders.delete(key)
      stop.abort()
    }
    for (const { store, lease } of leases) if (!this.#contenders.has(keyOf(lease.metadata))) this.#contend(store, lease)

    const taken = leases.find(({ lease }) => !this.#isSafe(lease))?.lease
    this.#announce(taken)
    const blind = this.#caches.find(({ watcher }) => watcher.unavailable)?.watcher.unavailable
    if (blind && this.#active)
      this.#options.log.warn(
        { operator: this.#predecessor.name, cause: blind.message },
        'cannot tell whether another operator leads; waiting, unless run with --no-takeover',
      )
    this.terms.set(this.#active && !taken && !blind)
  }

  #contend(store: Cache<Lease>['store'], { metadata: { namespace, name } }: Lease): void {
    const { client, log, timing, installation } = this.#options
    const lease = { namespace, name }
    const onChange = (): void => this.#review()
    const contender = new Contender({
      client,
      store,
      lease,
      identity: OUR_HOLDER + installation,
      timing,
      annotationsFor: ({ spec }) =>
        isOurHolder(spec?.holderIdentity) ? undefined : { [LAST_RENEWAL]: spec?.renewTime ?? '' },
      log,
      onChange,
    })
    const stop = new AbortController()
    this.#contenders.set(keyOf(lease), {
      contender,
      stop,
      running: Promise.resolve().then(() => contender.run(stop.signal)),
    })
  }

  /** Only one of several shards can hold it, and that does for all. */
  #isSafe({ metadata, spec }: Lease): boolean {
    const holder = spec?.holderIdentity ?? ''
    if (isOurHolder(holder) && holder !== OUR_HOLDER + this.#options.installation) return true
    return isOurHolder(holder) && this.#contenders.get(keyOf(metadata))?.contender.isHolding === true
  }

  #announce(taken: Lease | undefined): void {
    const holder = taken?.spec?.holderIdentity
    const waitingFor = holder && !isOurHolder(holder) ? keyOf(taken.metadata) : undefined
    this.#options.meter?.waitingForPredecessor(this.#predecessor.name, waitingFor !== undefined)
    if (waitingFor === this.#waitingFor) return
    const fields = { operator: this.#predecessor.name, lease: waitingFor ?? this.#waitingFor, holder }
    if (waitingFor)
      this.#options.log.warn(fields, 'another operator leads these kinds, so they are left alone until it stops')
    else if (this.#active) this.#options.log.info(fields, 'the other operator has stopped')
    this.#waitingFor = waitingFor
  }
}
