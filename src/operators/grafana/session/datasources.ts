import type { Api } from '../client/api.ts'

/** Long enough for a burst of dashboards to share one lookup. */
const KNOWN_FOR_MS = 5000

/** Which datasources a Grafana has, for the content that names them. */
export class KnownDatasources {
  #known?: { names: Promise<Set<string> | undefined>; until: number }
  /** By resource, how to have those look again that missed one. */
  readonly #waiting = new Map<string, () => void>()

  /** Those of the names and uids that it lacks. None where the credentials may not list datasources. */
  async lacking(wanted: string[], api: Api, asker: { uid: string; repeatNow(): void }): Promise<string[]> {
    this.#waiting.delete(asker.uid)
    if (wanted.length === 0) return []
    // Before the lookup, or a datasource that arrives during it would be missed.
    this.#waiting.set(asker.uid, asker.repeatNow)
    if (!this.#known || this.#known.until < Date.now()) {
      const names = api.get<{ uid: string; name: string }[]>('/api/datasources').then(
        (all) => new Set(all.flatMap(({ uid, name }) => [uid, name])),
        () => undefined,
      )
      this.#known = { names, until: Date.now() + KNOWN_FOR_MS }
    }
    const present = await this.#known.names
    const lacking = wanted.filter((name) => present?.has(name) === false)
    if (lacking.length === 0) this.#waiting.delete(asker.uid)
    return lacking
  }

  /** Call it when one has been made, renamed or removed. */
  changed(): void {
    this.#known = undefined
    for (const repeatNow of this.#waiting.values()) repeatNow()
    this.#waiting.clear()
  }
}
