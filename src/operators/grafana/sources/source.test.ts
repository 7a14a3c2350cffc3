import { gzipSync } from 'node:zlib'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { encodeData } from '../../../kube/secrets.ts'
import { createCa, issueCertificate } from '../../../runtime/certificates/pki.ts'
import { serve, setProxy, unplug } from '../http/loopback.fixture.ts'
import { download } from './download.ts'
import { resolveSource, warnOfUnusedFields } from './source.ts'

const MODEL = '{"title": "Öfen"}'
const LIMIT = 32 * 2 ** 20
const BOMB = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(2 ** 20))))
const signal = new AbortController().signal

async function resolve(spec, { object, grafanaComUrl = 'http://127.0.0.1:1' } = {}) {
  const context = { get: async () => object && { metadata: { uid: 'u' }, ...object } }
  const source = await resolveSource(spec, context, { grafanaComUrl })
  return source.text ? { text: source.text(), path: source.path } : source
}

const fetched = async (spec, options) => (await resolve(spec, options)).fetch(signal)
const redirect = (response, location) => response.writeHead(302, { location }).end()

describe('the choice of source', () => {
  it.each([
    [{ json: '' }, 'spec: needs a source'],
    [{ json: MODEL, grafanaCom: { id: 1 } }, 'only one source, but has json and grafanaCom'],
    [{ jsonnet: '{}', envs: [{ name: 'a=b' }] }, 'spec.envs: "a=b" cannot name a variable'],
    [{ url: 'http://[' }, 'spec.url: is not a valid'],
    [{ url: 'http://a.test', urlAuthorization: { basicAuth: {} } }, 'needs both username and password'],
    [{ gzipJson: btoa('{}') }, 'spec.gzipJson: is not gzip data'],
    [{ gzipJson: gzipSync(MODEL).subarray(0, 15).toString('base64') }, 'damaged or cut short'],
    [{ gzipJson: gzipSync(Buffer.from(MODEL, 'latin1')).toString('base64') }, 'is not UTF-8'],
  ])('refuses %j', async (spec, message) => {
    await expect(resolve(spec)).rejects.toMatchObject({
      reason: 'InvalidModelResolution',
      message: expect.stringContaining(message),
    })
  })

  it('warns of fields that the source does not use', () => {
    const warn = vi.fn()
    warnOfUnusedFields({ json: MODEL, urlAuthorization: { basicAuth: {} }, envs: [{ name: 'A' }], envFrom: [] }, warn)
    expect(warn.mock.calls.map(([path]) => path[1])).toEqual(['urlAuthorization', 'envs'])
  })
})

describe('in the cluster', () => {
  const configMapRef = { name: 'boards', key: 'a', optional: true }

  it('reads json and gzipJson', async () => {
    expect(await resolve({ json: MODEL, url: '' })).toEqual({ text: MODEL, path: ['spec', 'json'] })
    expect((await resolve({ gzipJson: gzipSync(MODEL).toString('base64') })).text).toBe(MODEL)
  })

  it.each([
    ['data', { data: { a: MODEL } }],
    ['binaryData', { binaryData: encodeData({ a: `\uFEFF${MODEL}` }) }],
    ['gzipped binaryData', { binaryData: { a: gzipSync(MODEL).toString('base64') } }],
    ['UTF-16', { binaryData: { a: Buffer.from(`\uFEFF${MODEL}`, 'utf16le').toString('base64') } }],
  ])('reads a ConfigMap with %s', async (_name, object) => {
    expect(await resolve({ configMapRef }, { object })).toEqual({ text: MODEL, path: ['spec', 'configMapRef'] })
  })

  it('waits for a missing ConfigMap, even an optional one', async () => {
    await expect(resolve({ configMapRef })).rejects.toMatchObject({ reason: 'MissingReference' })
  })

  it('unzips up to the limit and no further', async () => {
    const zipped = (size) => ({ gzipJson: gzipSync(Buffer.alloc(size), { level: 1 }).toString('base64') })
    expect((await resolve(zipped(LIMIT))).text.length).toBe(LIMIT)
    await expect(resolve(zipped(LIMIT + 1))).rejects.toThrow('limit of 32 MiB')
    await expect(resolve({ gzipJson: BOMB.toString('base64') })).rejects.toThrow('limit of 32 MiB')
  })
})

describe('url', () => {
  const urlAuthorization = { basicAuth: { username: { name: 's', key: 'user' }, password: { name: 's', key: 'pass' } } }
  const login = (pass) => ({ object: { data: encodeData({ user: 'ann\n', pass }) } })

  it('sends nothing until it is fetched, and takes gzip encoding', async () => {
    const { url, host, requests } = await serve((_request, response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(MODEL)),
    )
    const remote = await resolve({ url: url.origin })
    expect(remote).toMatchObject({ url: url.origin, host, path: ['spec', 'url'], floating: false })
    expect(requests).toEqual([])
    expect(await remote.fetch(signal)).toBe(MODEL)
  })

  it('keeps credentials within their origin, even if a redirect comes back', async () => {
    const other = await serve((_request, response) => redirect(response, `${home.url}last`))
    const home = await serve(({ url }, response) =>
      url === '/last' ? response.end(MODEL) : redirect(response, url === '/' ? 'next' : other.url.href),
    )
    expect(await fetched({ url: home.url.href, urlAuthorization }, login('plum\r\n'))).toBe(MODEL)
    const basic = `Basic ${btoa('ann:plum')}`
    expect(home.requests.map(({ headers }) => headers.authorization)).toEqual([basic, basic, undefined])
    expect(other.requests[0].headers.authorization).toBeUndefined()
  })

  it('uses a password in the URL, and keeps it out of what is stored', async () => {
    const { host, requests } = await serve((_request, response) => response.end(MODEL))
    const remote = await resolve({ url: `http://ann:p%40ss@${host}/a` })
    await remote.fetch(signal)
    expect([remote.url, requests[0].headers.authorization]).toEqual([`http://${host}/a`, `Basic ${btoa('ann:p@ss')}`])
  })

  it('has a key that follows the credentials and does not hold them', async () => {
    const key = async (pass) => (await resolve({ url: 'http://a.test', urlAuthorization }, login(pass))).key
    expect(await key('plum')).toEqual(await key('plum'))
    expect(await key('plum')).not.toEqual(await key('pear'))
    expect(JSON.stringify(await key('plum'))).not.toContain('plum')
  })

  it.each([
    [/answered 403 Forbidden$/, (response) => response.writeHead(403, 'plum').end('plum')],
    ['redirects more than 10 times', (response) => redirect(response, '/')],
    ['not http(s)', (response) => redirect(response, 'ftp://127.0.0.1/a')],
    ['link-local', (response) => redirect(response, 'http://169.254.169.254/')],
    ['limit of 32 MiB', (response) => response.write(Buffer.alloc(LIMIT + 1))],
    ['limit of 32 MiB when unzipped', (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(BOMB)],
  ])('fails with: %s', async (message, answer) => {
    setProxy('')
    const attempts = unplug()
    const { url } = await serve((_request, response) => answer(response))
    await expect(fetched({ url: url.href })).rejects.toThrow(message)
    expect(attempts).toEqual([])
  })

  it('has 30 s for all its requests together', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    onTestFinished(() => vi.useRealTimers())
    const { url, requests } = await serve((_request, response) => {
      vi.advanceTimersByTime(11_000)
      redirect(response, '/')
    })
    await expect(fetched({ url: url.href })).rejects.toThrow('limit of 30 s')
    expect(requests).toHaveLength(3)
  })

  it('verifies TLS, and does not leave it for plain http', async () => {
    const authority = await createCa({ commonName: 'test', days: 1 })
    const pair = await issueCertificate(authority, { commonName: 'a', hosts: ['127.0.0.1'], days: 1 })
    const plain = await serve((_request, response) => response.end(MODEL))
    const { url } = await serve((_request, response) => redirect(response, plain.url.href), pair)
    await expect(fetched({ url: url.href })).rejects.toThrow('not signed by a trusted CA')
    await expect(download(signal, (get) => get(url), { tls: { ca: authority.cert } })).rejects.toThrow('plain http')
  })
})

describe('grafanaCom', () => {
  const PAGES = {
    '/api/dashboards/7/revisions': '{"items": [{"revision": 9}, {"revision": 12}, {"revision": 3}]}',
    '/api/dashboards/7/revisions/12/download': MODEL,
    '/api/dashboards/7/revisions/3/download': '{}',
    '/api/dashboards/8/revisions': '{"items": []}',
  }
  const site = async () => {
    const { url } = await serve(({ url }, response) => response.writeHead(PAGES[url] ? 200 : 404).end(PAGES[url]))
    return { grafanaComUrl: url.href }
  }

  it('takes the given revision, else the highest', async () => {
    const options = await site()
    const pinned = await resolve({ grafanaCom: { id: 7, revision: 3 } }, options)
    const newest = await resolve({ grafanaCom: { id: 7 } }, options)
    expect(pinned.url).toBe(`${options.grafanaComUrl}api/dashboards/7/revisions/3/download`)
    expect([pinned.floating, await pinned.fetch(signal)]).toEqual([false, '{}'])
    expect([newest.floating, await newest.fetch(signal)]).toEqual([true, MODEL])
  })

  it.each([
    [{ id: 8 }, 'lists no revision of dashboard 8'],
    [{ id: 9 }, '404 Not Found for the revisions of dashboard 9'],
    [{ id: 7, revision: 4 }, '404 Not Found for revision 4 of dashboard 7'],
  ])('says what is missing of %j', async (grafanaCom, message) => {
    await expect(fetched({ grafanaCom }, await site())).rejects.toThrow(message)
  })
})
