import type { Attempt } from 'keelson'
import type { StringMap } from 'keelson/kube'
import { type GrafanaClient, type GrafanaRequest, unless } from './client.ts'

/** The most that every paged call takes. */
const PAGE_SIZE = 1000

/** The calls of one attempt on one Grafana. */
export class Api {
  readonly #client: GrafanaClient
  readonly #attempt: Pick<Attempt<unknown>, 'signal' | 'assertLeading'>
  #wrote = false

  constructor(client: GrafanaClient, attempt: Pick<Attempt<unknown>, 'signal' | 'assertLeading'>) {
    this.#client = client
    this.#attempt = attempt
  }

  /** Whether any call has changed something. */
  get wrote(): boolean {
    return this.#wrote
  }

  get<T>(path: string): Promise<T> {
    return this.#client.request({ method: 'GET', path, signal: this.#attempt.signal })
  }

  /** Resolves to undefined for what does not exist. */
  find<T>(path: string): Promise<T | undefined> {
    return this.get<T>(path).catch(unless(404))
  }

  /** Every page of a call that takes `limit` and `page`. */
  async list<T>(path: string): Promise<T[]> {
    const items: T[] = []
    for (let page = 1; ; page++) {
      const found = await this.get<T[]>(`${path}${path.includes('?') ? '&' : '?'}limit=${PAGE_SIZE}&page=${page}`)
      items.push(...found)
      if (found.length < PAGE_SIZE) return items
    }
  }

  async write<T>(method: GrafanaRequest['method'], path: string, body?: unknown, headers?: StringMap): Promise<T> {
    const { signal, assertLeading } = this.#attempt
    const answer = await this.#client.request<T>({ method, path, body, headers, signal, beforeSend: assertLeading })
    this.#wrote = true
    return answer
  }

  /** What is gone already is no error. */
  async delete(path: string): Promise<void> {
    await this.write('DELETE', path).catch(unless(404))
  }
}

/** Without this header, Grafana locks what its alerting API is given against edits in the UI. */
export function provenance(editable: boolean): StringMap {
  return editable ? { 'X-Disable-Provenance': 'true' } : {}
}
