import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import { connect } from 'node:net'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { HttpsProxyAgent } from 'https-proxy-agent'
import { beforeAll, expect, it } from 'vitest'
import { ConfigMap, Ingress, PersistentVolumeClaim, Pod, Secret, Service } from '../src/kube/kinds.ts'
import { servicesBehind } from '../src/sandbox/grafana/cluster/ingress.ts'
import { connectCluster, eventually } from './support/cluster.ts'

const DROPPED = { code: 'ECONNRESET' }
let cluster
let proxy

beforeAll(async () => {
  cluster = await connectCluster()
  proxy = new URL(readFileSync(join(cluster.dir, 'grafana-proxy'), 'utf8'))
})

/** Connects to the sandbox's address whatever the URL, as the operator does. */
async function ask(text, { body, ...options } = {}) {
  const url = new URL(text)
  const request = (url.protocol === 'https:' ? https : http).request({
    host: proxy.hostname,
    port: proxy.port,
    path: url.pathname,
    method: body ? 'POST' : 'GET',
    headers: { host: url.host, 'content-type': 'application/json' },
    auth: 'admin:admin',
    rejectUnauthorized: false,
    ...options,
  })
  const [response] = await once(request.end(JSON.stringify(body)), 'response')
  return { status: response.statusCode, body: await json(response) }
}

async function grafanaService() {
  const ns = await cluster.namespace()
  await ns.create(Service, { metadata: { name: 'g' }, spec: { selector: { app: 'g' }, ports: [{ port: 3000 }] } })
  const url = `http://g.${ns.name}.svc:3000`
  return {
    ns,
    url,
    async start(container = {}, volumes = []) {
      const containers = [{ name: 'grafana', image: 'grafana/grafana:12.1.0', ...container }]
      // The namespace's default account takes a moment to appear.
      await eventually(() =>
        ns.create(Pod, { metadata: { name: 'g', labels: { app: 'g' } }, spec: { containers, volumes } }),
      )
      await eventually(() => ask(`${url}/api/health`))
    },
    async stop() {
      await ns.delete(Pod, 'g')
      await ns.untilGone(Pod, 'g')
      await eventually(() => expect(ask(`${url}/api/health`)).rejects.toMatchObject(DROPPED))
    },
  }
}

it.concurrent('answers for a Service by each of its names, directly and as a proxy', async () => {
  const { ns, url, start } = await grafanaService()
  await start({ image: 'registry.test:5000/grafana:11.6.2-ubuntu@sha256:0123' })
  const healthy = { status: 200, body: { database: 'ok', version: '11.6.2' } }
  for (const host of [`g.${ns.name}`, `g.${ns.name}.svc.cluster.local`]) {
    expect(await ask(`http://${host}:3000/api/health`)).toEqual(healthy)
    expect(await ask(`https://${host}:3000/api/health`)).toEqual(healthy)
  }
  expect(await ask('http://elsewhere.test', { path: `${url}/api/health` })).toEqual(healthy)
  const tunnel = { agent: new HttpsProxyAgent(proxy), host: `g.${ns.name}`, port: 3000 }
  expect(await ask(`https://g.${ns.name}:3000/api/health`, tunnel)).toEqual(healthy)

  await expect(ask(`http://g.${ns.name}:3001/api/health`)).rejects.toMatchObject(DROPPED)
  await expect(ask('http://unknown.test/api/health')).rejects.toMatchObject(DROPPED)
  for (const bytes of ['', 'not http\r\n\r\n', '\x16not tls', 'GET / HTTP/1.1\r\nhost: a b\r\n\r\n'])
    await once(connect(proxy.port, proxy.hostname).end(bytes).resume(), 'close')
  expect(await ask(`${url}/api/health`)).toEqual(healthy)
})

it.concurrent('follows an Ingress by its host or its load balancer', async () => {
  const { ns, start } = await grafanaService()
  await start()
  const backend = { service: { name: 'g', port: { number: 3000 } } }
  const rules = [{ host: `*.${ns.name}.test`, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }]
  await ns.create(Ingress, { metadata: { name: 'named' }, spec: { rules } })
  await ns.create(Ingress, { metadata: { name: 'bare' }, spec: { defaultBackend: backend } })
  const status = { loadBalancer: { ingress: [{ hostname: `${ns.name}.balancer.test` }] } }
  await ns.patch(Ingress, 'bare', [{ op: 'add', path: '/status', value: status }], { subresource: 'status' })
  expect((await ask(`https://grafana.${ns.name}.test/api/login/ping`)).status).toBe(200)
  expect((await ask(`http://${ns.name}.balancer.test/api/login/ping`)).status).toBe(200)
})

// Installing these kinds would change what the operator renders for the other tests in this sandbox.
it.concurrent('finds the Services behind Routes and HTTPRoutes', async () => {
  const metadata = { namespace: 'a' }
  const objects = {
    Ingress: [],
    Route: [
      { metadata, spec: { to: { name: 'routed' } }, status: { ingress: [{ host: 'g.test' }] } },
      { metadata, spec: { host: 'other.test', to: { name: 'other' } } },
    ],
    HTTPRoute: [
      { metadata, spec: { hostnames: ['g.test'], rules: [{ backendRefs: [{ name: 'far', namespace: 'b' }] }] } },
    ],
  }
  expect(await servicesBehind({ list: async ({ kind }) => ({ items: objects[kind] }) }, 'g.test')).toEqual([
    { namespace: 'a', name: 'routed' },
    { namespace: 'b', name: 'far' },
  ])
})

it.concurrent('keeps the data while the pod is unready, and forgets it with the pod', async () => {
  const { ns, url, start, stop } = await grafanaService()
  await start()
  await ask(`${url}/api/folders`, { body: { title: 'Kept' } })
  await ns.kubectl(['annotate', 'pod', 'g', 'sandbox.keelson.dev/state=CrashLoopBackOff'])
  await eventually(() => expect(ask(`${url}/api/health`)).rejects.toMatchObject(DROPPED))
  await ns.kubectl(['annotate', 'pod', 'g', 'sandbox.keelson.dev/state-'])
  expect((await eventually(() => ask(`${url}/api/folders`))).body).toMatchObject([{ title: 'Kept' }])
  await stop()
  await start()
  expect((await ask(`${url}/api/folders`)).body).toEqual([])
})

it.concurrent('keeps the data and the first password for as long as the claim', async () => {
  const { ns, url, start, stop } = await grafanaService()
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  const startWith = (value, image) =>
    start(
      {
        image,
        env: [{ name: 'GF_SECURITY_ADMIN_PASSWORD', value }],
        volumeMounts: [{ name: 'data', mountPath: '/var/lib/grafana/' }],
      },
      [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
    )
  await ns.create(PersistentVolumeClaim, { metadata: { name: 'data' }, spec })
  await startWith('first', 'grafana:12.0.0')
  await ask(`${url}/api/folders`, { auth: 'admin:first', body: { title: 'Kept' } })
  await stop()
  await startWith('second', 'grafana:latest')
  expect((await ask(`${url}/api/health`)).body.version).toBe('13.1.3')
  expect((await ask(`${url}/api/folders`, { auth: 'admin:second' })).status).toBe(401)
  expect((await ask(`${url}/api/folders`, { auth: 'admin:first' })).body).toMatchObject([{ title: 'Kept' }])

  await stop()
  await ns.delete(PersistentVolumeClaim, 'data')
  await ns.untilGone(PersistentVolumeClaim, 'data')
  await ns.create(PersistentVolumeClaim, { metadata: { name: 'data' }, spec })
  await startWith('third', 'grafana:latest')
  expect((await ask(`${url}/api/folders`, { auth: 'admin:third' })).body).toEqual([])
})

const iniFile = { name: 'ini', mountPath: '/etc/grafana/grafana.ini', subPath: 'grafana.ini' }
const secretKey = {
  name: 'GF_SECURITY_ADMIN_PASSWORD',
  valueFrom: { secretKeyRef: { name: 'admin', key: 'ADMIN_USER' } },
}

it.concurrent.each([
  ['the ini file', { volumeMounts: [iniFile] }, 'chief:a#b'],
  ['the ini folder', { volumeMounts: [{ name: 'ini', mountPath: '/etc/grafana/' }] }, 'chief:a#b'],
  ['a key of a Secret', { volumeMounts: [iniFile], env: [secretKey] }, 'chief:boss'],
  ['a whole Secret', { envFrom: [{ prefix: 'GF_SECURITY_', secretRef: { name: 'admin' } }] }, 'boss:admin'],
])('takes the admin from %s', async (_source, container, auth) => {
  const { ns, url, start } = await grafanaService()
  const ini = '[other]\nadmin_user = no\n\n[security]\r\nadmin_password = """a#b"""\r\nadmin_user = chief ; why\r\n'
  await ns.create(ConfigMap, { metadata: { name: 'ini' }, data: { 'grafana.ini': ini } })
  await ns.create(Secret, { metadata: { name: 'admin' }, stringData: { ADMIN_USER: 'boss' } })
  await start(container, [{ name: 'ini', configMap: { name: 'ini' } }])
  expect((await ask(`${url}/api/login/ping`, { auth })).status).toBe(200)
  expect((await ask(`${url}/api/login/ping`)).status).toBe(401)
})
