/** What the checks of a probe share. Each follows one part of the way, in steps of a few seconds. */
import { truncate } from 'keelson/advanced'
import { dig, type StringMap } from 'keelson/kube'
import { type Answer, type Call, type ClientTls, call, NoAnswer } from '../../../loki/api/client.ts'

const MAX_ERROR_BYTES = 300

/** A hop that has been tried, and does not work yet. */
export class Fault extends Error {
  /** Of the condition. Absent where Keelson could not try the hop, which proves nothing either way. */
  readonly reason?: string
  /** How long after the start of a round it counts. */
  readonly patienceMs: number

  constructor(reason: string | undefined, message: string, patienceMs = 30_000) {
    super(message)
    this.reason = reason
    this.patienceMs = patienceMs
  }
}

export interface Ingester {
  /** Changes when its counters start again. */
  id: string
  url: string
  servername: string
  log(signal: AbortSignal): Promise<string>
}

export interface Step {
  signal: AbortSignal
  /** Those that are running now. */
  ingesters: Ingester[]
}

/** Takes the next step. It resolves once its hops have worked, and until then throws a `Fault`. */
export type Check = (step: Step) => Promise<void>

/** Where a stack's parts are, and what lets the probe in. */
export interface Target {
  name: string
  tenant: string
  collector: { url: string; headers?: StringMap }
  loki: { write: string; read: string; tls?: ClientTls }
  /** The URL of the agents' metrics. */
  agent?: string
}

export interface Hop {
  /** As the subject of a sentence. */
  name: string
  reason?: string
}

/** Resolves to the body of a successful answer. */
export async function ask(hop: Hop, url: string, options: Call): Promise<string> {
  const answer = await call(url, options).catch((error: unknown) => {
    if (!(error instanceof NoAnswer)) throw error
    if (error.isCutOff || !hop.reason) throw new Fault(undefined, `Keelson cannot reach ${hop.name}: ${error.message}`)
    throw new Fault(hop.reason, `${hop.name} does not answer: ${error.message}`)
  })
  if (answer.status < 300) return answer.body
  // Nothing that the stack makes answers with these. A login or a service mesh of the user's own does.
  const reason = [401, 403].includes(answer.status) ? undefined : hop.reason
  throw new Fault(reason, `${hop.name} answers ${answer.status}: ${steady(errorIn(answer))}`)
}

function errorIn({ body }: Answer): string {
  try {
    const message = dig(JSON.parse(body), 'message')
    return typeof message === 'string' ? message : body
  } catch {
    return body
  }
}

/** An error without what differs each time, or could be a credential: a URL's query, addresses and the ids of requests. */
export function steady(error: string): string {
  const short = error.slice(0, 10 * MAX_ERROR_BYTES).replace(/[\s\p{C}]+/gu, ' ')
  const text = short.replace(/\?[^\s"]+/g, '').replace(/\b\d+(\.\d+){3}(:\d+)?|\b(?=[\w-]*\d)[\w-]{16,}/g, '…')
  return truncate(text.trim(), MAX_ERROR_BYTES)
}

export function nanoseconds(ms: number): string {
  return `${Math.floor(ms)}000000`
}
