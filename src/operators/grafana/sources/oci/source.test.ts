import { createHash } from 'node:crypto'
import { gzipSync } from 'node:zlib'
import { packTar } from 'modern-tar'
import { describe, expect, it } from 'vitest'
import { encodeData } from '../../../../kube/secrets.ts'
import { sourceFields } from '../../api/sources.ts'
import { serve } from '../../http/loopback.fixture.ts'
import { loginFor } from './pull-secret.ts'
import { parseReference } from './reference.ts'
import { ociSource } from './source.ts'

const MODEL = '{"title": "kiln"}'
const LOGIN = `Basic ${btoa('ann:pl:um')}`
const ZEROS = `sha256:${'0'.repeat(64)}`

/** A repository `team/boards`. `intercept` answers a request in its place by returning something. */
async function startRegistry(intercept = () => {}) {
  const content = new Map()
  const server = await serve((request, response) => {
    if (intercept(request, response)) return
    const body = content.get(request.url.replace(/^\/v2\/team\/boards\/(manifests|blobs)\//, ''))
    response.writeHead(body ? 200 : 404).end(body)
  })
  const put = (body, fields) => {
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`
    content.set(digest, body)
    return { digest, ...fields }
  }
  const resolve = (version = ':v1', { path = 'a.json', auths } = {}) => {
    const secret = { metadata: { uid: 'u' }, data: encodeData({ '.dockerconfigjson': JSON.stringify({ auths }) }) }
    const reference = `${server.host}/team/boards${version}`
    const oci = sourceFields.oci.parse({
      reference,
      path,
      insecurePlainHTTP: true,
      pullSecretRef: auths && { name: 's' },
    })
    return ociSource(oci, { get: async () => secret })
  }
  return {
    ...server,
    content,
    put,
    resolve,
    file: (title, body) => put(body, { annotations: { 'org.opencontainers.image.title': title } }),
    tag: (manifest) => content.set('v1', JSON.stringify(manifest)),
    pull: async (version, options) => (await resolve(version, options)).fetch(new AbortController().signal),
  }
}

const tar = (files) =>
  packTar(Object.entries(files).map(([name, body]) => ({ header: { name, size: body.length }, body })))

describe('layouts', () => {
  it('takes the layer with the title, and downloads no other', async () => {
    const { tag, file, pull, requests } = await startRegistry()
    tag({ layers: [file('a.json', MODEL), file('b.json', '{}')] })
    expect(await pull()).toBe(MODEL)
    expect(requests).toHaveLength(2)
  })

  it('takes a file from the highest archive that has it', async () => {
    const { tag, put, pull } = await startRegistry()
    const long = `${'deep/'.repeat(40)}c.json`
    const lower = put(await tar({ 'a.json': 'old', [long]: 'long' }))
    tag({ layers: [lower, put(gzipSync(await tar({ './a.json': MODEL }))), put('no archive')] })
    expect(await pull()).toBe(MODEL)
    expect(await pull(':v1', { path: `/${long}` })).toBe('long')
    await expect(pull(':v1', { path: 'd.json' })).rejects.toThrow('team/boards:v1 has no file d.json')
  })

  it('goes through an index to its image', async () => {
    const { tag, put, file, pull } = await startRegistry()
    const image = put(JSON.stringify({ layers: [file('a.json', MODEL)] }), { platform: { os: 'linux' } })
    tag({ manifests: [put('{}', { platform: { os: 'unknown' } }), image] })
    expect(await pull()).toBe(MODEL)
  })

  it.each([
    [
      'unpacks past the limit of 64 MiB',
      ({ put }) => put(Buffer.concat(Array(999).fill(gzipSync(Buffer.alloc(2 ** 20))))),
    ],
    ['is damaged', ({ put }) => put(gzipSync(MODEL).subarray(0, 15))],
    ['uses zstd', ({ put }) => put('a', { mediaType: 'application/vnd.oci.image.layer.v1.tar+zstd' })],
    ['is not an OCI or Docker manifest', () => ({ digest: '../../other' })],
    ['404 Not Found for the layer', () => ({ digest: ZEROS })],
  ])('fails with: %s', async (message, layer) => {
    const registry = await startRegistry()
    registry.tag({ layers: [layer(registry)] })
    await expect(registry.pull()).rejects.toThrow(message)
  })
})

it('pins by digest, and refuses a layer or a manifest that differs from its own', async () => {
  const { put, file, pull, resolve, content } = await startRegistry()
  const layer = file('a.json', MODEL)
  const { digest } = put(JSON.stringify({ layers: [layer] }))
  expect(await pull(`:other@${digest}`)).toBe(MODEL)
  expect([(await resolve(`@${digest}`)).floating, (await resolve()).floating]).toEqual([false, true])
  content.set(layer.digest, '{}')
  await expect(pull(`@${digest}`)).rejects.toThrow(/the layer .* does not match its digest/)
  content.set(digest, '{}')
  await expect(pull(`@${digest}`)).rejects.toThrow(/the manifest .* does not match its digest/)
})

describe('signing in', () => {
  const challenge = (response, header) => response.writeHead(401, { 'www-authenticate': header }).end()
  const withLogin = (host) => ({ auths: { [host]: { username: 'ann', password: 'pl:um' } } })

  it('answers a basic challenge, and says when it has no login', async () => {
    const { tag, file, pull, host } = await startRegistry(
      ({ headers }, response) => headers.authorization !== LOGIN && challenge(response, 'Basic realm="a"'),
    )
    tag({ layers: [file('a.json', MODEL)] })
    expect(await pull(':v1', withLogin(host))).toBe(MODEL)
    await expect(pull(':v1', withLogin('other.test'))).rejects.toThrow('wants a login for team/boards')
  })

  it('gets one token for a pull, with a login or without', async () => {
    const tokens = await serve(({ headers }, response) =>
      response.end(headers.authorization ? '{"token": "t"}' : '{"access_token": "t"}'),
    )
    const { tag, file, pull, host } = await startRegistry(
      ({ headers }, response) =>
        headers.authorization !== 'Bearer t' && challenge(response, `Bearer service=hub,realm="${tokens.url}token"`),
    )
    tag({ layers: [file('a.json', MODEL)] })
    expect([await pull(':v1', withLogin(host)), await pull()]).toEqual([MODEL, MODEL])
    const url = '/token?service=hub&scope=repository%3Ateam%2Fboards%3Apull'
    expect(tokens.requests.map((request) => [request.url, request.headers.authorization])).toEqual([
      [url, LOGIN],
      [url, undefined],
    ])
  })

  it('gives nothing to a store that the registry redirects to, even if it asks', async () => {
    const store = await serve((_request, response) => challenge(response, `Bearer realm="${store.url}"`))
    const { tag, file, pull, host } = await startRegistry(({ url, headers }, response) => {
      if (headers.authorization !== LOGIN) return challenge(response, 'Basic')
      return url.includes('/blobs/') && response.writeHead(307, { location: store.url.href }).end()
    })
    tag({ layers: [file('a.json', MODEL)] })
    await expect(pull(':v1', withLogin(host))).rejects.toThrow(`${store.host} answered 401`)
    expect(store.requests.map(({ headers }) => headers.authorization)).toEqual([undefined])
  })
})

describe('references and pull Secrets', () => {
  const login = (reference, text) => loginFor(parseReference(reference), { bytes: Buffer.from(text), holder: '' })
  const [right, wrong] = [{ auth: btoa('ann:pl:um\n') }, { auth: btoa('bob:pear') }]

  it("knows Docker Hub's names", () => {
    expect(parseReference('docker.io/boards:v1')).toMatchObject({
      origin: new URL('https://registry-1.docker.io'),
      repository: 'library/boards',
    })
  })

  it.each(['boards:v1', 'a.test/Boards:v1', 'a.test/../b:v1', 'a.test/b?c:v1', 'a.test:99999/b:v1', 'a.test/b'])(
    'refuses %s',
    (reference) => expect(() => parseReference(reference)).toThrow('spec.oci.reference: must be'),
  )

  it.each([
    ['docker.io/team/b:v1', { 'https://index.docker.io/v1/': right }],
    ['a.test/team/b:v1', { 'a.test:5000': wrong, 'a.test.evil': wrong, 'https://a.test': right }],
    ['a.test/team/b:v1', { 'a.test/other': wrong, 'a.test': wrong, 'a.test/team': right }],
  ])('finds the login for %s in %j', (reference, auths) => {
    expect(login(reference, `\uFEFF${JSON.stringify({ auths })}\n`)).toBe(LOGIN)
  })

  it.each(['plum', '{"auths": {"a.test": {"identitytoken": "plum"}}}'])('refuses %s without quoting it', (text) => {
    expect(() => login('a.test/b:v1', text)).toThrow(/^spec.oci.pullSecretRef: (?!.*plum)/)
  })
})
