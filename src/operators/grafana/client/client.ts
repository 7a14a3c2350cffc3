import { readFile } from 'node:fs/promises'
import { STATUS_CODES } from 'node:http'
import { dig, digestOf, parseJson, type StringMap, toJson } from 'keelson/kube'
import pLimit from 'p-limit'
import { BadAnswer, Unreachable } from '../http/errors.ts'
import { Outbound, type OutboundOptions, type Reply } from '../http/outbound.ts'
import type { RequestCount } from '../metrics.ts'
import { type SignIn, SignIns } from './sign-ins.ts'

/** How to reach one Grafana. */
export interface Access extends Pick<OutboundOptions, 'tls' | 'useProxy' | 'connectTo'> {
  url: string
  headers?: StringMap
  /** The value of the Authorization header, or a file that contains a bearer token and is replaced now and then. */
  authorization?: string | { tokenFile: string }
  timeoutMs?: number
}

export interface GrafanaRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  /** Below the instance's URL, with its query. Build it with `path`. */
  path: string
  body?: unknown
  headers?: StringMap
  signal: AbortSignal
  /** May throw, to stop the request once its turn has come. */
  beforeSend?(): void
}

/** Grafana answered, and the answer was no. It is no ApiError, so that nothing takes its 409 for a stale cache. */
export class Refused extends BadAnswer {
  override readonly name = 'Refused'

  constructor({ method, path }: GrafanaRequest, { status, headers, body }: Reply) {
    const detail = headers.location ? `a redirect to ${headers.location.split('?')[0]}` : explanationIn(body)
    super(status, `${method} ${path.split('?')[0]} answered ${status}: ${detail ?? STATUS_CODES[status] ?? ''}`)
  }
}

/** Its message is the same whether or not the request was sent, so that a status does not change with each retry. */
export class SignInRefused extends BadAnswer {
  override readonly name = 'SignInRefused'

  constructor() {
    super(
      401,
      'Grafana answered 401 to the user and password. A wrong one is tried only twice in five minutes, and four times in all, so that the user is not blocked',
    )
  }
}

/** For `.catch()`: turns the given answers into `undefined` and passes every other error on. */
export function unless(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof Refused && codes.includes(error.code))) throw error
  }
}

/** Nothing can exist under this name. */
export class Unnameable extends Error {
  override readonly name = 'Unnameable'
}

/** A template tag that keeps each value one segment or one query value. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  // No escape keeps a URL parser from resolving these.
  const relative = values.find((value, index) => parts[index]?.endsWith('/') && /^\.{0,2}$/.test(String(value)))
  if (relative !== undefined) throw new Unnameable(`"${relative}" cannot name anything in Grafana`)
  return String.raw(parts, ...values.map(encodeURIComponent))
}

/**
 * Grafana's default database takes one writer at a time, so more would only wait inside it. With the health check, these
 * are also too few to have the user blocked when a password is changed under them.
 */
export const MAX_REQUESTS = 3
/** A dashboard at its limit, with room for what Grafana puts around it. */
const MAX_REPLY_BYTES = 40 * 2 ** 20
/** Each of these rewrites the one Alertmanager config, and Grafana refuses the later of two that overlap. */
const ALERTMANAGER_CONFIG = /^\/api\/v1\/provisioning\/(contact-points|policies|templates|mute-timings)/

const SIGN_INS = new SignIns()

export interface ClientOptions {
  /** Called when a request suggests that the instance is gone, or no longer knows us. */
  onDoubt?(): void
  count?: RequestCount
  /** JSON that changes when the server may have a new database, and so another password. */
  incarnation?: unknown
}

/** JSON over HTTP to one Grafana, a few requests at a time. */
export class GrafanaClient {
  readonly #access: Access
  readonly #outbound: Outbound
  readonly #options: ClientOptions
  readonly #anyRequest = pLimit(MAX_REQUESTS)
  readonly #configWrite = pLimit(1)
  /** Absent unless it signs in with a password. */
  readonly #signIn?: SignIn
  #isAccepted = false

  constructor(access: Access, options: ClientOptions = {}) {
    this.#access = access
    this.#outbound = new Outbound(access)
    this.#options = options
    this.#signIn = signInOf(access, options.incarnation)
  }

  /** Waits for its turn. The timeout starts only then. */
  async request<T>(request: GrafanaRequest): Promise<T> {
    const send = (): Promise<T> => this.#anyRequest(() => this.requestNow<T>(request))
    try {
      return await (request.method !== 'GET' && ALERTMANAGER_CONFIG.test(request.path)
        ? this.#configWrite(send)
        : send())
    } catch (error) {
      if (error instanceof Unreachable || (error instanceof BadAnswer && [401, 502, 503, 504].includes(error.code)))
        this.#options.onDoubt?.()
      throw error
    }
  }

  /** For the check of whether the instance is there at all, which must not wait behind requests that hang. */
  async requestNow<T>(request: GrafanaRequest): Promise<T> {
    const { method, signal } = request
    signal.throwIfAborted()
    const authorization = await authorizationOf(this.#access)
    request.beforeSend?.()
    if (this.#signIn && !this.#isAccepted && !SIGN_INS.mayTry(this.#signIn)) throw new SignInRefused()
    const reply = await this.#send(request, authorization).catch((error: unknown) => {
      this.#options.count?.(method, -1)
      throw error
    })
    this.#options.count?.(method, reply.status)
    this.#isAccepted = reply.status !== 401 && (this.#isAccepted || reply.status < 300)
    if (reply.status === 401 && this.#signIn) {
      SIGN_INS.noteFailure(this.#signIn)
      throw new SignInRefused()
    }
    if (reply.status >= 300) throw new Refused(request, reply)
    const answer = parse(reply.body)
    if (answer === undefined && method === 'GET')
      throw new Error(`GET ${request.path.split('?')[0]} did not answer with JSON. Is this Grafana's URL?`)
    return answer as T
  }

  #send(request: GrafanaRequest, authorization: string | undefined): Promise<Reply> {
    const { method, body, signal } = request
    const { url, headers, timeoutMs } = this.#access
    return this.#outbound.send({
      method,
      url: new URL(url.replace(/(?<!\/)\/+$/, '') + request.path),
      headers: {
        Accept: 'application/json',
        ...(body !== undefined && { 'Content-Type': 'application/json' }),
        ...headers,
        ...request.headers,
        ...(authorization && { Authorization: authorization }),
      },
      body: body === undefined ? undefined : toJson(body),
      signal,
      timeoutMs,
      maxBytes: MAX_REPLY_BYTES,
    })
  }
}

function signInOf({ url, authorization }: Access, incarnation: unknown): SignIn | undefined {
  const encoded = typeof authorization === 'string' && /^Basic (.*)/.exec(authorization)?.[1]
  if (!encoded) return undefined
  const [user] = Buffer.from(encoded, 'base64').toString().split(':')
  return { account: `${user}@${new URL(url).host}`, attempt: digestOf([encoded, incarnation]) }
}

async function authorizationOf({ authorization }: Access): Promise<string | undefined> {
  if (typeof authorization !== 'object') return authorization
  const token = await readFile(authorization.tokenFile, 'utf8').catch((error: NodeJS.ErrnoException) => {
    throw new Error(`the operator's token cannot be read from ${authorization.tokenFile} (${error.code})`)
  })
  return `Bearer ${token.trim()}`
}

function parse(body: Buffer): unknown {
  try {
    return parseJson(body.toString())
  } catch {
    return undefined
  }
}

/** Only from JSON, since the URL is the user's choice and the status should not show them any page that we can reach. */
function explanationIn(body: Buffer): string | undefined {
  const answer = parse(body)
  const message = [dig(answer, 'message'), dig(answer, 'error')].filter((text) => typeof text === 'string' && text)
  return [...new Set(message)].join(': ') || undefined
}
