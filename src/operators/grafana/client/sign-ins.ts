/** Grafana blocks a user, for everybody, after five wrong passwords in five minutes. We stay below that. */

const WINDOW_MS = 5 * 60_000
/** A Grafana whose database is busy can refuse a right password once. */
const SECOND_TRY_MS = 2000
const TRIES_OF_ONE_PASSWORD = 2
const TRIES_OF_ALL = 4

export interface SignIn {
  /** The server and the user. */
  account: string
  /** Stands for the password, and for whatever else might make the server answer differently. */
  attempt: string
}

export class SignIns {
  /** The oldest first. */
  #failures: (SignIn & { at: number })[] = []

  noteFailure(signIn: SignIn, now = Date.now()): void {
    this.#failures.push({ ...signIn, at: now })
  }

  mayTry({ account, attempt }: SignIn, now = Date.now()): boolean {
    this.#failures = this.#failures.filter(({ at }) => at > now - WINDOW_MS)
    const all = this.#failures.filter((failure) => failure.account === account)
    const same = all.filter((failure) => failure.attempt === attempt)
    const isTooSoon = same.some(({ at }) => at > now - SECOND_TRY_MS)
    return all.length < TRIES_OF_ALL && same.length < TRIES_OF_ONE_PASSWORD && !isTooSoon
  }
}
