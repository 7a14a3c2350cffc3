import { STATUS_CODES } from 'node:http'
import { withDeadline } from '../http/deadline.ts'
import { BadAnswer } from '../http/errors.ts'
import { Outbound, type OutboundOptions, type Reply } from '../http/outbound.ts'
import { MAX_MODEL_BYTES } from './text.ts'

const SECONDS = 30
const MAX_REDIRECTS = 10
const REDIRECTS = new Set([301, 302, 303, 307, 308])

export interface GetOptions {
  headers?: Record<string, string>
  /** Sent to the URL's own origin, until a redirect leaves it. */
  authorization?: string
  maxBytes?: number
}

/** The answer at the end of the redirects, and who gave it. */
export type Page = Reply & { url: URL }

export type Get = (url: URL, options?: GetOptions) => Promise<Page>

/** Told of each request. `status` is the HTTP code, or -1 if there was no answer. */
export type OnAnswer = (url: URL, status: number) => void

/** Runs the requests that one model takes, on shared connections and under one time limit. */
export async function download<T>(
  signal: AbortSignal,
  work: (get: Get) => Promise<T>,
  { onAnswer, ...options }: OutboundOptions & { onAnswer?: OnAnswer } = {},
): Promise<T> {
  const outbound = new Outbound({ useProxy: true, ...options })
  const late = (): Error => new DOMException(`the download took longer than the limit of ${SECONDS} s`, 'TimeoutError')
  try {
    return await withDeadline({ signal, ms: SECONDS * 1000, late }, (bounded) =>
      work(async (url, request = {}) => {
        let page: Page | undefined
        try {
          page = await follow(outbound, url, request, bounded)
          return page
        } finally {
          onAnswer?.(url, page?.status ?? -1)
        }
      }),
    )
  } finally {
    outbound.close()
  }
}

/** An error gives the status alone, since the page may be one that the resource's author could not read. */
export function bodyOf({ url, status, body }: Page, subject?: string): Buffer {
  if (status === 200) return body
  const answer = [status, STATUS_CODES[status], subject && `for ${subject}`].filter(Boolean).join(' ')
  throw new BadAnswer(status, `${url.host} answered ${answer}`)
}

export function jsonOf(page: Page, subject: string): unknown {
  const text = new TextDecoder().decode(bodyOf(page, subject))
  try {
    return JSON.parse(text)
  } catch {
    throw new Error(`${page.url.host} did not answer in JSON for ${subject}`)
  }
}

/** Checks an address to which the server at `from` sends us on. */
export function onward(from: URL, location: string): URL {
  const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined
  if (!to || !/^https?:$/.test(to.protocol)) throw new Error(`${from.host} points to an address that is not http(s)`)
  if (from.protocol === 'https:' && to.protocol === 'http:') {
    throw new Error(`${from.host} points from https to plain http, which is refused`)
  }
  return withoutCredentials(to)
}

export function withoutCredentials(url: URL): URL {
  return Object.assign(new URL(url), { username: '', password: '' })
}

async function follow(outbound: Outbound, start: URL, options: GetOptions, signal: AbortSignal): Promise<Page> {
  const { maxBytes = MAX_MODEL_BYTES } = options
  let { authorization } = options
  let url = start
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const headers = { ...options.headers, ...(authorization && { Authorization: authorization }) }
    const reply = await outbound.send({ method: 'GET', url, headers, signal, maxBytes })
    if (!REDIRECTS.has(reply.status) || !reply.headers.location) return { ...reply, url }
    url = onward(url, reply.headers.location)
    if (url.origin !== start.origin) authorization = undefined
  }
  throw new Error(`${start.host} redirects more than ${MAX_REDIRECTS} times`)
}
