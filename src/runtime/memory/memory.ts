import { Allowance, NOTHING_HELD, type Release } from './allowance.ts'
import { Lender, type Loan, tooLarge } from './loans.ts'
import { HEAVY_BYTES, KIB, MIB } from './weight.ts'

/** In bytes, for all namespaces together. */
export interface MemoryLimits {
  /** Cached objects of 8 to 32 KiB. */
  light: number
  /** Heavier cached objects. They are counted apart, so that they cannot crowd out the others. */
  heavy: number
  /** What reconciles fetch because the caches had no room for it. */
  lent: number
  /** What outlasts a reconcile and cannot be fetched again, such as an effect's result. */
  retained: number
}

/** To abridge an object that is no heavier would gain little. */
const UNCOUNTED_BYTES = 8 * KIB

const LIMITS: MemoryLimits = { light: 160 * MIB, heavy: 32 * MIB, lent: 64 * MIB, retained: 96 * MIB }

/** What a process may hold of its users' data, and who has how much of that. */
export class Memory {
  readonly #light: Allowance
  readonly #heavy: Allowance
  readonly #retained: Allowance
  readonly #lender: Lender

  constructor({ light, heavy, lent, retained } = LIMITS) {
    this.#light = new Allowance({ total: light, share: light / 2 })
    this.#heavy = new Allowance({ total: heavy, share: heavy / 2 })
    this.#retained = new Allowance({ total: retained, share: retained / 2 })
    this.#lender = new Lender(new Allowance({ total: lent, share: lent / 4 }))
  }

  /** Room in a cache, or undefined if there is none. */
  cache(namespace = '', bytes = 0): Release | undefined {
    if (bytes <= UNCOUNTED_BYTES) return NOTHING_HELD
    const tier = bytes > HEAVY_BYTES ? this.#heavy : this.#light
    return tier.hasRoom(namespace) ? tier.take(namespace, bytes) : undefined
  }

  /**
   * @param borrower the same for each reconcile of one resource
   * @param wake called when a loan that was refused is worth asking for again
   */
  lend(namespace: string, borrower: string, wake: () => void): Loan {
    return this.#lender.open(namespace, borrower, wake)
  }

  /** @throws a problem if there is no room. There always is for what is light. */
  retain(namespace: string, what: string, bytes: number): Release {
    if (bytes <= HEAVY_BYTES) return NOTHING_HELD
    if (this.#retained.hasRoom(namespace)) return this.#retained.take(namespace, bytes)
    throw tooLarge(`there is no room for ${what}: the namespace has used up its share of the operator's memory`)
  }
}
