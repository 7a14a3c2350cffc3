import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { packTar } from 'modern-tar'
import { expect, onTestFinished } from 'vitest'
import { Secret } from '../../src/kube/kinds.ts'
import { decodeData } from '../../src/kube/secrets.ts'
import { Grafana } from '../../src/operators/grafana/api/grafana.ts'
import { SimulatedGrafana } from '../../src/sandbox/grafana/grafana.ts'
import { conditionOf, eventually } from './cluster.ts'

export const SITE = { site: 'north' }
export const selecting = (matchLabels = SITE) => ({ instanceSelector: { matchLabels } })

/** Calls a Grafana's API as a user would. A call gives the reply's body, or undefined for a 404. */
export function grafanaApi({ origin, host, user, password }) {
  const call = async (method, path, body, headers) => {
    const request = http.request(new URL(path, origin), {
      method,
      auth: `${user}:${password}`,
      headers: { 'content-type': 'application/json', ...(host && { host }), ...headers },
    })
    const [response] = await once(request.end(body && JSON.stringify(body)), 'response')
    const answer = await text(response)
    if (response.statusCode === 404 && method === 'GET') return undefined
    expect(response.statusCode, `${method} ${path}: ${answer}`).toBeLessThan(300)
    return answer && JSON.parse(answer)
  }
  return {
    call,
    get: (path) => call('GET', path),
    dashboard: (uid) => call('GET', `/api/dashboards/uid/${uid}`),
    folder: (uid) => call('GET', `/api/folders/${uid}`),
    saveDashboard: (dashboard, folderUid) =>
      call('POST', '/api/dashboards/db', { dashboard, folderUid, overwrite: true }),
  }
}

/** Serves on loopback until the test ends. */
export async function serve(handler, tls) {
  const server = tls ? https.createServer(tls, handler) : http.createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`
}

/**
 * A Grafana outside the cluster: a stand-in, or the real one at `upstream`. `requests` has what came to `url`, which is
 * for the operator. `intercept(request, response)` may answer or hold a request, and returns true if it has.
 */
export async function externalGrafana({ upstream, tls, ...options } = {}) {
  const real = upstream && new URL(upstream)
  const [user, password] = real ? [real.username, real.password].map(decodeURIComponent) : ['admin', 'pear-7']
  let simulated = new SimulatedGrafana({ user, password, ...options })
  const handle = (request, response) => (real ? forward(real, request, response) : simulated.handle(request, response))
  const grafana = {
    user,
    password,
    requests: [],
    intercept: undefined,
    writes: () =>
      grafana.requests.filter(({ method }) => method !== 'GET').map(({ method, url }) => `${method} ${url}`),
    changePassword: (to) => simulated.changePassword(to),
    empty() {
      simulated = new SimulatedGrafana({ user, password, ...options })
    },
    /** Waits until a path has been read `times` more. The resyncs before the last of those are then over. */
    async reread(part, times = 2) {
      const count = () => grafana.requests.filter(({ method, url }) => method === 'GET' && url.includes(part)).length
      const before = count()
      await eventually(() => expect(count()).toBeGreaterThanOrEqual(before + times))
    },
    ...grafanaApi({ origin: await serve(handle), user, password }),
  }
  grafana.url = await serve(async (request, response) => {
    const record = { method: request.method, url: request.url, headers: request.headers }
    grafana.requests.push(record)
    if (await grafana.intercept?.(request, response)) return
    handle(request, response)
  }, tls)
  return grafana
}

function forward({ protocol, hostname, port, pathname }, request, response) {
  const { host: _, ...headers } = request.headers
  const path = pathname.replace(/\/$/, '') + request.url
  const outgoing = (protocol === 'https:' ? https : http).request({
    hostname,
    port,
    path,
    method: request.method,
    headers,
  })
  outgoing.on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)))
  request.pipe(outgoing.on('error', () => response.destroy()))
}

/** Creates the Grafana resource for `externalGrafana`. */
export function register(ns, grafana, { name = 'main', labels = SITE, client, external, spec } = {}) {
  const config = { security: { admin_user: grafana.user, admin_password: grafana.password } }
  return ns.create(Grafana, {
    metadata: { name, labels },
    spec: { external: { url: grafana.url, ...external }, config, client, ...spec },
  })
}

/** The sandbox's stand-in behind a Service, signed in to with the admin Secret. */
export async function simulatedGrafana(
  cluster,
  ns,
  { service = 'main-service', secret = 'main-admin-credentials', ...given } = {},
) {
  const { GF_SECURITY_ADMIN_USER: user, GF_SECURITY_ADMIN_PASSWORD: password } = decodeData(
    (await ns.until(Secret, secret)).data,
  )
  const origin = readFileSync(join(cluster.dir, 'grafana-proxy'), 'utf8').trim()
  return grafanaApi({ origin, host: `${service}.${ns.name}.svc:3000`, user, password, ...given })
}

/** Waits until the latest spec has this condition. */
export function untilCondition(ns, kind, name, type, expected = { status: 'True' }) {
  return eventually(async () => {
    const resource = await ns.get(kind, name)
    const all = JSON.stringify(resource.status?.conditions)
    expect(conditionOf(resource, type), all).toMatchObject({
      ...expected,
      observedGeneration: resource.metadata.generation,
    })
    return resource
  })
}

export const alertRule = (uid, fields) => ({
  uid,
  title: uid,
  condition: 'A',
  noDataState: 'OK',
  execErrState: 'Error',
  data: [{ refId: 'A', datasourceUid: '__expr__', model: { type: 'math', expression: '1 > 2' } }],
  ...fields,
})

/** Calls for the content of one namespace. */
export function contentIn(ns) {
  const declare = (kind, name, spec) => ns.create(kind, { metadata: { name }, spec: { ...selecting(), ...spec } })
  return {
    declare,
    synced: (kind, name, spec) => declare(kind, name, spec).then(() => ns.settled(kind, name)),
    failure: ns.notReady,
    remove: (kind, name) => ns.delete(kind, name).then(() => ns.untilGone(kind, name)),
    warned: (kind, name, text) =>
      untilCondition(ns, kind, name, 'Warning', { status: 'True', message: expect.stringContaining(text) }),
  }
}

/** A .tar.gz of these texts, by path. */
export async function tarball(files) {
  const entries = Object.entries(files).map(([name, body]) => ({
    header: { name, size: Buffer.byteLength(body) },
    body,
  }))
  return gzipSync(await packTar(entries))
}

export const model = (uid, fields) => ({ json: JSON.stringify({ uid, title: uid, ...fields }) })

/** A new namespace with an external Grafana, and the calls for its content. */
export async function instanceIn(cluster, options, registration) {
  const ns = await cluster.namespace()
  const grafana = await externalGrafana(options)
  await register(ns, grafana, registration)
  return { ns, grafana, ...contentIn(ns) }
}
