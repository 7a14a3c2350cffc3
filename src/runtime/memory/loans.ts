import { ProblemError } from '../controller/problems.ts'
import type { Allowance, Release } from './allowance.ts'
import { Postponed } from './postponed.ts'
import { MIB } from './weight.ts'

export const MAX_LOAN_BYTES = 128 * MIB

/** The memory that one reconcile uses for objects which the caches have no room for. */
export interface Loan {
  /** Whether it has been refused, in which case its borrower is woken when there is room. */
  readonly isWaiting: boolean
  /** @throws Postponed while the namespace has borrowed its share, or a problem if no loan may be that large */
  take(bytes: number): void
  /** For what is in memory already, so that waiting would save nothing. */
  share(bytes: number): void
  /** Calls `release` when the loan ends. */
  until(release: Release): void
  /** The loan ends once all who hold it have let go: the reconcile, and each effect that it has started. */
  hold(): Release
}

/** Lends memory to reconciles, and lets them wait for it in the order in which they asked. */
export class Lender {
  readonly #allowance: Allowance
  /** By namespace and then by borrower. */
  readonly #waiting = new Map<string, Map<string, { bytes: number; wake(): void }>>()

  constructor(allowance: Allowance) {
    this.#allowance = allowance
  }

  open(namespace: string, borrower: string, wake: () => void): Loan {
    const releases: Release[] = []
    let [taken, holders] = [0, 0]
    const loan = {
      isWaiting: false,
      take: (bytes: number) => {
        if (taken + bytes > MAX_LOAN_BYTES) throw readsTooMuch(MAX_LOAN_BYTES)
        // An effect can go on reading after it has been cancelled.
        if (bytes === 0 || holders === 0 || this.#allowance.hasRoom(namespace, -taken)) return loan.share(bytes)
        const line = this.#waiting.get(namespace) ?? new Map()
        this.#waiting.set(namespace, line.set(borrower, { bytes: taken + bytes, wake }))
        loan.isWaiting = true
        throw new Postponed('its namespace has other large objects in memory')
      },
      share: (bytes: number) => {
        if (bytes === 0) return
        taken += bytes
        loan.until(this.#allowance.take(namespace, bytes))
      },
      until: (release: Release) => (holders === 0 ? release() : void releases.push(release)),
      hold: () => {
        let isHeld = true
        holders++
        return () => {
          if (isHeld && --holders === 0) this.#end(releases.splice(0))
          isHeld = false
        }
      },
    }
    return loan
  }

  /** An empty loan wakes others too, since its reconcile may have been woken for room that it no longer needed. */
  #end(releases: Release[]): void {
    for (const release of releases) release()
    for (const [namespace, line] of this.#waiting) {
      let promised = 0
      for (const [borrower, { bytes, wake }] of line) {
        if (!this.#allowance.hasRoom(namespace, promised)) break
        promised += bytes
        line.delete(borrower)
        wake()
      }
      if (line.size === 0) this.#waiting.delete(namespace)
    }
  }
}

export function readsTooMuch(limitBytes: number): ProblemError {
  return tooLarge(`the objects that it reads take more than the limit of ${limitBytes / MIB} MiB of memory`)
}

/** It is retried, since the deletion of another resource can end it. */
export function tooLarge(message: string): ProblemError {
  return new ProblemError({ severity: 'retrying', reason: 'TooLarge', message })
}
