// Runs in a pod. It makes requests from inside the cluster, serves files that it is given, writes numbered lines
// to Loki or to a collector, and can be a server that hangs.
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import net from 'node:net'
import { json, text } from 'node:stream/consumers'

const files = new Map()

async function send({ url, body, ...options }) {
  const client = url.startsWith('https:') ? https : http
  const request = client.request(url, { agent: false, signal: AbortSignal.timeout(30_000), ...options })
  const [response] = await once(request.end(body), 'response')
  return { status: response.statusCode, body: await text(response) }
}

const written = { sent: 0, acknowledged: [] }

/** In Loki's own format or, with `otlp`, as the lines of a service named for the stream. */
function pushOf(stream, line, otlp) {
  const time = `${Date.now()}000000`
  if (!otlp) return { streams: [{ stream: { stream }, values: [[time, line]] }] }
  const attributes = [{ key: 'service.name', value: { stringValue: `stream-${stream}` } }]
  const logRecords = [{ timeUnixNano: time, body: { stringValue: line } }]
  return { resourceLogs: [{ resource: { attributes }, scopeLogs: [{ logRecords }] }] }
}

/** No line waits for the answer to the one before it. */
function startWriting({ streams, everyMs, otlp, ...options }) {
  const agent = new (otlp ? http : https).Agent({ keepAlive: true })
  const headers = { ...options.headers, 'Content-Type': 'application/json' }
  setInterval(async () => {
    const number = written.sent++
    const body = JSON.stringify(pushOf(String(number % streams), String(number), otlp))
    const answer = await send({ ...options, method: 'POST', agent, headers, body }).catch(() => undefined)
    if (answer?.status < 300) written.acknowledged.push(number)
  }, everyMs)
  return written
}

const CALLS = {
  '/start-writing': startWriting,
  '/written': () => written,
  '/request': (call) => send(call).catch((error) => ({ error: error.cause?.message ?? error.message })),
  '/file': ({ path, base64 }) => ({ files: files.set(path, Buffer.from(base64, 'base64')).size }),
}

http
  .createServer(async (request, response) => {
    const call = request.method === 'POST' && CALLS[request.url]
    if (call) response.end(JSON.stringify(await call(await json(request))))
    else if (files.has(request.url))
      response.writeHead(200, { 'Content-Type': 'text/plain' }).end(files.get(request.url))
    else response.writeHead(404).end()
  })
  .listen(8080)

net.createServer((socket) => socket.on('error', () => {}).resume()).listen(8081)
