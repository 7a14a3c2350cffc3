import type { IncomingMessage, ServerResponse } from 'node:http'
import { createServer, type Server } from 'node:https'
import { setTimeout } from 'node:timers/promises'
import pLimit from 'p-limit'
import { messageOf } from '../../kube/errors.ts'
import { dig } from '../../kube/json.ts'
import { parseJson, toJson } from '../../kube/large-integers.ts'
import { parseShallow } from '../../kube/nesting.ts'
import type { KeyPair } from '../certificates/pki.ts'
import type { Logger } from '../log.ts'
import type { Meter } from '../metrics/meter.ts'
import { type Address, close, listen } from '../serving.ts'
import { turn } from '../turns.ts'

const MAX_REQUEST_MIB = 7
/** A list is converted in one request. */
const MAX_CONVERSION_MIB = 64
/** The API server sends hundreds of requests at once. Larger ones wait unread, and so take no memory. */
const LARGE_BYTES = 256 * 2 ** 10
const DRAIN = { quietMs: 1000, longestMs: 5000 }

export interface Route {
  reviews: 'AdmissionReview' | 'ConversionReview'
  /** Takes the review's `request` and gives its `response`, without the `uid`. */
  answer(request: never): Promise<object> | object
}

class Refusal extends Error {
  readonly code: number

  constructor(code: number, message: string) {
    super(message)
    this.code = code
  }
}

/** Answers admission and conversion reviews over TLS. It listens from the moment it is given a certificate. */
export class WebhookServer {
  readonly #routes: Map<string, Route>
  readonly #address: Address
  readonly #log: Logger
  readonly #server: Server
  /** Apart, since an admission can wait for a read that waits for a conversion. */
  readonly #large = { AdmissionReview: pLimit(4), ConversionReview: pLimit(2) }
  #draining = false
  #quietAt = 0

  constructor(routes: Map<string, Route>, address: Address, log: Logger, meter?: Meter) {
    this.#routes = routes
    this.#address = address
    this.#log = log
    // The API server drops an idle connection after 90 s. If we closed first, a request could meet the close and fail.
    this.#server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
      const [path = ''] = request.url?.split('?') ?? []
      // Any other path would let a caller make up series.
      const answered = routes.has(path) ? meter?.webhookRequest(path) : undefined
      await this.#handle(request, response)
      answered?.(response.statusCode)
    })
  }

  /** Open connections keep the certificate that they began with. */
  async serve(certificate: KeyPair): Promise<void> {
    this.#server.setSecureContext(certificate)
    if (this.#server.listening) return
    await listen(this.#server, this.#address, 'webhooks')
    this.#log.info(this.#address, 'serving webhooks')
  }

  /**
   * The API server goes on using its open connections after a pod has left the Service, and does not repeat a request
   * that meets their closing. So each is ended by its next answer, and the rest are closed only once requests stop.
   */
  async close(): Promise<void> {
    this.#draining = true
    const deadline = performance.now() + DRAIN.longestMs
    const remainingMs = (): number => Math.min(this.#quietAt, deadline) - performance.now()
    while (remainingMs() > 0) await setTimeout(remainingMs())
    await close(this.#server)
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const route = this.#routes.get(request.url?.split('?')[0] ?? '')
      if (!route) throw new Refusal(404, 'no webhook has this path')
      if (request.method !== 'POST') throw new Refusal(405, 'a webhook takes POST')
      const isLarge = Number(request.headers['content-length']) > LARGE_BYTES
      const body = await (isLarge ? this.#large[route.reviews](answerTo, request, route) : answerTo(request, route))
      this.#quietAt = performance.now() + DRAIN.quietMs
      if (this.#draining) response.setHeader('Connection', 'close')
      response.writeHead(200, { 'Content-Type': 'application/json' }).end(body)
    } catch (error) {
      const code = error instanceof Refusal ? error.code : 500
      this.#log.error({ path: request.url, code, error: messageOf(error) }, 'webhook request failed')
      response
        .writeHead(code, { 'Content-Type': 'text/plain; charset=utf-8', Connection: 'close' })
        .end(messageOf(error))
    }
  }
}

async function answerTo(request: IncomingMessage, route: Route): Promise<string> {
  const review = await readReview(request, route.reviews)
  const uid = dig(review, 'request', 'uid')
  if (dig(review, 'kind') !== route.reviews || typeof uid !== 'string')
    throw new Refusal(400, `expected a ${route.reviews} with request.uid`)
  // Not the namespace's own turns, so that its pods are admitted while its reconciles rest.
  await turn(`webhooks of ${dig(review, 'request', 'namespace')}`)
  const answer = { uid, ...(await route.answer(dig(review, 'request') as never)) }
  return toJson({ apiVersion: dig(review, 'apiVersion'), kind: route.reviews, response: answer })
}

async function readReview(request: IncomingMessage, type: Route['reviews']): Promise<unknown> {
  // A conversion hands its objects back, so it must not lose what is nested too deeply.
  const [maxMiB, parse] =
    type === 'ConversionReview' ? [MAX_CONVERSION_MIB, parseJson] : [MAX_REQUEST_MIB, parseShallow]
  const chunks: Buffer[] = []
  let size = 0
  await new Promise((resolve, reject) => {
    if (request.destroyed) throw new Refusal(400, 'the request was given up while it waited')
    request.on('end', resolve).on('error', reject)
    request.on('data', (chunk: Buffer) => {
      size += chunk.length
      // Destroying the request would also take the connection on which the refusal has to go.
      if (size > maxMiB * 2 ** 20) reject(new Refusal(413, `the request is larger than the limit of ${maxMiB} MiB`))
      else chunks.push(chunk)
    })
  })
  try {
    return parse(Buffer.concat(chunks).toString())
  } catch {
    throw new Refusal(400, 'the request is not JSON')
  }
}
