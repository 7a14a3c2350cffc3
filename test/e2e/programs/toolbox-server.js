// Runs in a pod. It makes requests from inside the cluster, serves files that it is given, writes numbered lines
// to Loki, and can be a server that hangs.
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

/** No line waits for the answer to the one before it. */
function startWriting({ streams, everyMs, ...options }) {
  const agent = new https.Agent({ keepAlive: true })
  const headers = { ...options.headers, 'Content-Type': 'application/json' }
  setInterval(async () => {
    const number = written.sent++
    const entry = { stream: { stream: String(number % streams) }, values: [[`${Date.now()}000000`, String(number)]] }
    const body = JSON.stringify({ streams: [entry] })
    const answer = await send({ ...options, method: 'POST', agent, headers, body }).catch(() => undefined)
    if (answer?.status === 204) written.acknowledged.push(number)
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
