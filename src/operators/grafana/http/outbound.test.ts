import { getEventListeners, once } from 'node:events'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createCa, issueCertificate } from '../../../runtime/certificates/pki.ts'
import { TooLarge, Unreachable } from './errors.ts'
import { resolvingTo, serve, setProxy, unplug } from './loopback.fixture.ts'
import { Outbound } from './outbound.ts'

const authority = await createCa({ commonName: 'test', days: 1 })
const pair = await issueCertificate(authority, { commonName: 'grafana', hosts: ['grafana.test', '10.0.0.7'], days: 1 })
const tls = { ca: authority.cert }
const lookup = resolvingTo('127.0.0.1')
const signal = new AbortController().signal
const ok = (_request, response) => response.end('ok')

function client(options) {
  const outbound = new Outbound(options)
  onTestFinished(() => outbound.close())
  return (url, request) => outbound.send({ method: 'GET', url: new URL(url), signal, maxBytes: 1000, ...request })
}

describe('an exchange', () => {
  it('carries method, path, headers and body, on one connection', async () => {
    const { url, sockets } = await serve(async (request, response) => {
      response.writeHead(201).end(`${request.method} ${request.url} ${request.headers.a} ${await text(request)}`)
    })
    const send = client()
    await send(url)
    const { status, body } = await send(`${url}x?y=1#z`, { method: 'DELETE', headers: { a: 'b' }, body: 'é' })
    expect([status, String(body), sockets.length]).toEqual([201, 'DELETE /x?y=1 b é', 1])
    expect(getEventListeners(signal, 'abort')).toEqual([])
  })

  it('follows no redirect', async () => {
    const { url, requests } = await serve((_request, response) => response.writeHead(302, { location: '/b' }).end())
    expect(await client()(url)).toMatchObject({ status: 302, headers: { location: '/b' } })
    expect(requests).toHaveLength(1)
  })

  it('opens no more sockets than it may', async () => {
    const { url, sockets } = await serve(ok)
    const send = client({ maxSockets: 2 })
    await Promise.all(Array.from({ length: 10 }, () => send(url)))
    expect(sockets).toHaveLength(2)
  })

  it.each([
    ['announced', (response) => response.writeHead(200, { 'content-length': 1001 }).flushHeaders()],
    ['streamed', (response) => response.write(Buffer.alloc(1001))],
  ])('refuses an answer past the limit, %s, without waiting for its end', async (_name, answer) => {
    const { url } = await serve((_request, response) => answer(response))
    await expect(client()(url)).rejects.toBeInstanceOf(TooLarge)
  })

  it('repeats a PUT that meets a stale socket, and never a POST', async () => {
    const used = new Set()
    const { url, requests } = await serve(({ socket }, response) =>
      used.has(socket) ? socket.destroy() : used.add(socket) && response.end(),
    )
    const send = client()
    await send(url)
    expect((await send(url, { method: 'PUT', body: '{}' })).status).toBe(200)
    await expect(send(url, { method: 'POST', body: '{}' })).rejects.toBeInstanceOf(Unreachable)
    expect(requests.map(({ method }) => method)).toEqual(['GET', 'PUT', 'PUT', 'POST'])
  })

  it("ends with its signal's reason and hangs up", async () => {
    const stop = new AbortController()
    const { url, sockets } = await serve(() => stop.abort('shutting down'))
    await expect(client()(url, { signal: stop.signal })).rejects.toBe('shutting down')
    await vi.waitFor(() => expect(sockets[0].destroyed).toBe(true))
  })
})

describe('no answer', () => {
  it('names the host and the cause, and nothing else of the URL', async () => {
    const { server, host } = await serve(ok)
    await once(server.close(), 'close')
    await expect(client()(`http://ann:plum@${host}/a?token=plum`)).rejects.toMatchObject({
      name: 'Unreachable',
      message: `cannot reach ${host}: the connection was refused`,
    })
  })

  it.each([
    ['closed before the answer was complete', ({ socket }) => socket.destroy()],
    [
      'closed before the answer was complete',
      ({ socket }) => socket.end('HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\na'),
    ],
    ['is not HTTP', ({ socket }) => socket.end('+PONG\r\n')],
    [
      'closed with no answer',
      ({ socket }) => socket.write('HTTP/1.1 101 X\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n'),
    ],
  ])('says: %s', async (message, listener) => {
    await expect(client()((await serve(listener)).url)).rejects.toThrow(message)
  })

  it('says that a header cannot be sent, without its value', async () => {
    const { url, requests } = await serve(ok)
    await expect(client()(url, { headers: { a: 'plum\r\nb: c' } })).rejects.toThrow(/^(?!.*plum).*line break/s)
    expect(requests).toEqual([])
  })

  it('says that a name does not resolve', async () => {
    const absent = (_name, _options, done) => setImmediate(done, Object.assign(new Error(), { code: 'ENOTFOUND' }))
    await expect(client({ lookup: absent })('http://a.test')).rejects.toThrow('a.test: the name does not resolve')
  })

  it('times the whole exchange, the wait for a socket and the body included', async () => {
    const { url } = await serve((_request, response) => response.write('a'))
    const send = client({ maxSockets: 1 })
    const slow = expect(send(url, { timeoutMs: 300 })).rejects.toThrow('no answer within 0.3 s')
    await expect(send(url, { timeoutMs: 20 })).rejects.toThrow('no answer within 0.02 s')
    await slow
  })
})

describe('TLS', () => {
  it('verifies the CA and the name unless told not to', async () => {
    const { port, url } = await serve(ok, pair)
    await expect(client({ lookup })(`https://grafana.test:${port}`)).rejects.toThrow('not signed by a trusted')
    await expect(client({ tls })(url)).rejects.toThrow('is for another name')
    expect((await client({ tls, lookup })(`https://grafana.test:${port}`)).status).toBe(200)
    expect((await client({ tls: { rejectUnauthorized: false } })(url)).status).toBe(200)
  })

  it('shows a client certificate, and says so when the key is unusable', async () => {
    const { port } = await serve(ok, { ...pair, ...tls, requestCert: true })
    const url = `https://grafana.test:${port}`
    expect((await client({ lookup, tls: { ...tls, ...pair } })(url)).status).toBe(200)
    await expect(client({ lookup, tls })(url)).rejects.toBeInstanceOf(Unreachable)
    await expect(client({ lookup, tls: { ...pair, key: 'plum' } })(url)).rejects.toThrow('TLS failed with ERR_OSSL')
  })

  it("keeps the URL's Host header and TLS name with connectTo", async () => {
    unplug()
    const { port, requests } = await serve(ok, pair)
    const send = client({ tls, connectTo: { host: '127.0.0.1', port } })
    await send('https://grafana.test:3000')
    expect([requests[0].headers.host, requests[0].socket.servername]).toEqual(['grafana.test:3000', 'grafana.test'])
    await expect(send('https://other.test')).rejects.toThrow('is for another name')
  })
})

describe('the guard', () => {
  it.each([
    ['a literal', 'http://169.254.169.254', {}],
    ['a mapped literal', 'https://[::ffff:a9fe:a9fe]', {}],
    ['a name', 'http://a.test', { lookup: resolvingTo('169.254.169.254') }],
    ['one address among several', 'https://a.test', { lookup: resolvingTo('10.0.0.7', 'fd00:ec2::254') }],
    ['connectTo', 'http://a.test', { connectTo: { host: 'fe80::1', port: 80 } }],
  ])('refuses %s', async (_name, url, options) => {
    const attempts = unplug()
    await expect(client(options)(url)).rejects.toThrow('link-local and cloud metadata addresses are refused')
    expect(attempts).toEqual([])
  })

  it('lets a private address through', async () => {
    const attempts = unplug()
    await expect(client({ lookup: resolvingTo('10.0.0.7') })('http://a.test')).rejects.toThrow('unplugged')
    expect(attempts).toEqual(['10.0.0.7'])
  })
})

/** Answers plain requests itself, and joins every tunnel to one port on loopback, whatever it is asked for. */
async function startProxy(port?: number) {
  const proxy = await serve((_request, response) => response.end('proxied'))
  proxy.server.on('connect', (request, socket) => {
    proxy.requests.push(request)
    if (!port) return socket.end('HTTP/1.1 407 Who\r\n\r\n')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    const target = connect({ host: '127.0.0.1', port })
    for (const end of [socket, target]) end.on('error', () => {})
    socket.pipe(target).pipe(socket)
  })
  setProxy(`http://ann:p%40ss@${proxy.host}`, 'inside.test')
  return proxy
}

describe('a proxy', () => {
  const useProxy = true
  const login = `Basic ${btoa('ann:p@ss')}`

  it('gets plain HTTP as a request for the whole URL', async () => {
    const { requests } = await startProxy()
    await client({ useProxy, lookup })('http://a.test:3000/b?c')
    expect(requests).toMatchObject([
      { url: 'http://a.test:3000/b?c', headers: { host: 'a.test:3000', 'proxy-authorization': login } },
    ])
  })

  it('carries TLS in a tunnel that is kept and verified', async () => {
    unplug()
    const target = await serve(ok, pair)
    const { requests } = await startProxy(target.port)
    const send = client({ useProxy, lookup, tls })
    for (const host of ['grafana.test', 'grafana.test', '10.0.0.7']) await send(`https://${host}`)
    expect(requests.map(({ url }) => url)).toEqual(['grafana.test:443', '10.0.0.7:443'])
    expect(target.requests[0].headers).not.toHaveProperty('proxy-authorization')
    await expect(send('https://other.test')).rejects.toThrow('is for another name')
  })

  it('that refuses a tunnel is not taken for the server', async () => {
    const { host } = await startProxy()
    await expect(client({ useProxy, lookup })('https://a.test')).rejects.toThrow(
      `cannot reach a.test through the proxy ${host}: it answered 407`,
    )
  })

  it('fails each request that waits behind a tunnel that is refused or cannot start', async () => {
    const { server } = await startProxy()
    const send = client({ useProxy, lookup, maxSockets: 1 })
    const allFail = (message) =>
      Promise.all([1, 2, 3].map(() => expect(send('https://a.test')).rejects.toThrow(message)))
    await allFail('it answered 407')
    server.close()
    await allFail('the connection was refused')
  })

  it('serves more requests than it has tunnels', async () => {
    const { requests } = await startProxy((await serve(ok, pair)).port)
    const send = client({ useProxy, lookup, tls, maxSockets: 2 })
    await Promise.all(Array.from({ length: 10 }, () => send('https://grafana.test')))
    expect(requests).toHaveLength(2)
  })

  it('is left out for loopback, for NO_PROXY and unless asked for', async () => {
    const { url, port } = await serve(ok)
    const { requests } = await startProxy()
    await client({ useProxy })(url)
    await client({ useProxy, lookup })(`http://inside.test:${port}`)
    await client({ lookup })(`http://a.test:${port}`)
    expect(requests).toEqual([])
  })

  it('is not asked for a forbidden address, but is for a name that only it can resolve', async () => {
    const attempts = unplug()
    const { requests } = await startProxy()
    const send = client({ useProxy, lookup: resolvingTo('169.254.169.254') })
    for (const url of ['http://169.254.169.254', 'https://a.test'])
      await expect(send(url)).rejects.toThrow('link-local')
    expect([...attempts, ...requests]).toEqual([])
    const blind = client({ useProxy, lookup: (_name, _options, done) => done(new Error('no such name')) })
    expect(String((await blind('http://a.test')).body)).toBe('proxied')
  })
})

it('closes idle connections by itself, tunnels too', async () => {
  const [plain, secure] = [await serve(ok), await serve(ok, pair)]
  await startProxy(secure.port)
  const send = client({ useProxy: true, lookup, tls })
  await Promise.all([send(plain.url), send('https://grafana.test')])
  await Promise.all([...plain.sockets, ...secure.sockets].map((socket) => once(socket, 'close')))
  expect((await send(plain.url)).status).toBe(200)
  expect(plain.sockets).toHaveLength(2)
})
