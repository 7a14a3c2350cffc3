import { once } from 'node:events'
import http from 'node:http'
import { createInterface } from 'node:readline'
import { buffer } from 'node:stream/consumers'

/** These change nothing that a run compares. */
const BOOKKEEPING = /\/(leases|events|subjectaccessreviews)(\/|$)/

/**
 * A proxy on loopback that hands each request to `handle`, which decides what becomes of it.
 *
 * @param upstream its `name`, and `send(request)`, which starts the same request there
 */
export async function openWire(upstream, handle) {
  // Node would close a connection that is idle or that a fault is holding, which would be a fault of its own.
  const server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, async (request, response) => {
    try {
      await handle(new Exchange(upstream, request, await buffer(request), response))
    } catch (error) {
      if (!error.code) throw error
      response.destroy()
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    address: `127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}

/** One request on its way. Nothing reaches either side until a method here is called. */
class Exchange {
  #upstream
  #request
  #response
  /** Set by `forward`. */
  answer

  constructor(upstream, request, body, response) {
    this.#upstream = upstream
    this.#request = request
    this.#response = response
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1')
    Object.assign(this, { target: upstream.name, method: request.method, path: pathname, query: searchParams, body })
    this.isWatch = searchParams.has('watch')
    this.isBookkeeping = BOOKKEEPING.test(pathname)
    this.isWrite = request.method !== 'GET' && !this.isBookkeeping && !searchParams.has('dryRun')
    /** Resolves once it has been answered in full, or either side has given up. */
    this.closed = new Promise((resolve) => response.on('close', resolve))
  }

  get isOpen() {
    return !this.#response.closed && !this.#response.writableEnded
  }

  get hasLanded() {
    return this.isWrite && this.answer?.status < 300
  }

  /** The same for a repetition of the request, in which only versions, ids and times differ. */
  get signature() {
    return `${this.method} ${this.path} ${this.body}`.replace(/\d+/g, '')
  }

  /** Lets the server have it, and keeps the answer back. */
  async forward() {
    const [answer] = await once(this.#send(), 'response')
    this.answer = { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) }
  }

  reply({ status, headers, body } = this.answer) {
    this.#response.writeHead(status, headers).end(body)
  }

  /** Answers as the API server would, without asking it. */
  refuse(status, reason, headers) {
    const body = JSON.stringify(failure(status, reason))
    this.reply({ status, headers: { 'content-type': 'application/json', ...headers }, body })
  }

  reset() {
    this.#response.destroy()
  }

  /** @param onEvent gets each line of a watch, and has to `write` it for it to arrive */
  async pass(onEvent) {
    if (!this.isWatch) return this.forward().then(() => this.reply())
    const outgoing = this.#send()
    this.closed.then(() => outgoing.destroy())
    const [answer] = await once(outgoing, 'response')
    this.answer = { status: answer.statusCode, headers: answer.headers }
    if (answer.statusCode !== 200) return this.reply({ ...this.answer, body: await buffer(answer) })
    this.#response.writeHead(200, answer.headers).flushHeaders()
    for await (const line of createInterface({ input: answer })) if (this.isOpen) await onEvent(line)
    this.#response.end()
  }

  write(text) {
    if (this.isOpen) this.#response.write(text)
  }

  end(text) {
    if (this.isOpen) this.#response.end(text)
  }

  /** Ends an open watch as the server does once its history has been compacted. */
  expire() {
    this.end(`${JSON.stringify({ type: 'ERROR', object: failure(410, 'Expired') })}\n`)
  }

  #send() {
    return this.#upstream
      .send(this.#request)
      .on('error', () => {})
      .end(this.body)
  }
}

function failure(code, reason) {
  return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: `injected: ${reason}` }
}
