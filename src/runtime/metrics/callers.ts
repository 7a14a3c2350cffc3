/** The metrics name every namespace's resources, so the API server says who may have them, as it does for kubebuilder's. */
import type { Client } from '../../kube/client.ts'
import { sha256 } from '../../kube/json.ts'
import { make, SubjectAccessReview } from '../../kube/kinds.ts'
import { TokenReview } from '../../kube/other-kinds.ts'
import type { Answer } from '../serving.ts'

export const METRICS_PATH = '/metrics'

const REMEMBERED_MS = 60_000
const MAX_REVIEWS_AT_ONCE = 4

export class Callers {
  readonly #client: Client
  /** Hashes of the tokens that have passed lately. */
  readonly #allowed = new Set<string>()
  #reviews = 0

  constructor(client: Client) {
    this.#client = client
  }

  /** Undefined if the caller may have the metrics. */
  async refusalOf(authorization = ''): Promise<Answer | undefined> {
    const [, token] = /^Bearer +(\S+)$/i.exec(authorization) ?? []
    if (!token) return { code: 401, body: 'send a bearer token' }
    const hash = sha256(token)
    if (this.#allowed.has(hash)) return undefined
    // Anybody can send tokens, and admission needs the same connections.
    if (this.#reviews >= MAX_REVIEWS_AT_ONCE) return { code: 429, body: 'too many unknown callers at once' }
    this.#reviews++
    const refusal = await this.#review(token).finally(() => this.#reviews--)
    if (refusal) return refusal
    this.#allowed.add(hash)
    setTimeout(() => this.#allowed.delete(hash), REMEMBERED_MS).unref()
    return undefined
  }

  async #review(token: string): Promise<Answer | undefined> {
    const { status } = await this.#client.create(TokenReview, make(TokenReview, { name: '' }, { spec: { token } }))
    if (!status?.authenticated) return { code: 401, body: 'the API server does not accept this token' }
    const { username: user, ...identity } = status.user ?? {}
    const spec = { user, ...identity, nonResourceAttributes: { verb: 'get', path: METRICS_PATH } }
    const review = await this.#client.create(SubjectAccessReview, make(SubjectAccessReview, { name: '' }, { spec }))
    return review.status?.allowed ? undefined : { code: 403, body: `${user} may not get ${METRICS_PATH}` }
  }
}
