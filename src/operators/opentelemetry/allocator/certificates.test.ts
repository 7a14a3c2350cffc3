import { X509Certificate } from 'node:crypto'
import { once } from 'node:events'
import { connect, createServer } from 'node:tls'
import { beforeAll, describe, expect, it } from 'vitest'
import { allocator, certManagerSecrets, DAY, JOB, renderFirst, view } from '../../../../test/support/allocators.ts'
import { parseBundle } from '../../../runtime/certificates/pem.ts'
import { renderResource } from '../../../runtime/render/render.ts'
import { readResource } from '../../../runtime/render/validate.ts'
import { settingsSchema } from '../settings.ts'
import { allocatorController } from './controller.ts'

const [CA, SERVER, CLIENT] = ['pool-ca-cert', 'pool-ta-server-cert', 'pool-ta-client-cert']
const START = Math.floor(Date.now() / 1000) * 1000
const controller = allocatorController(settingsSchema.parse({}))
const resource = allocator({ mtls: { enabled: true }, scrapeConfigs: [JOB] }, { namespace: 'shop', uid: 'pool' })

/** One reconcile, so many days after the start, in a cluster that has these objects. */
async function reconcile(days, live = []) {
  const find = async ({ kind }, { name }) => live.find((one) => one.kind === kind && one.metadata.name === name)
  const now = new Date(START + days * DAY)
  const world = {
    now,
    source: 'reconcile',
    get: find,
    current: find,
    list: async () => [],
    unavailable() {},
    children: [],
  }
  const warnings = []
  const plan = await renderResource(controller, readResource(controller, resource), world, warnings)
  return { ...plan, ...view({ children: plan.children.map(({ object }) => object), warnings }) }
}

const renewed = (before, after) =>
  [CA, SERVER, CLIENT].filter((name) => before.secret(name)['tls.crt'] !== after.secret(name)['tls.crt'])

/** Whether each side accepts the other. */
async function handshake(serverFiles, clientFiles) {
  const options = (files) => ({ ca: files['ca.crt'], cert: files['tls.crt'], key: files['tls.key'] })
  const server = createServer({ ...options(serverFiles), requestCert: true, rejectUnauthorized: false })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = { host: '127.0.0.1', port: server.address().port, servername: 'pool-targetallocator' }
  const client = connect({ ...options(clientFiles), ...address, rejectUnauthorized: false })
  const [[accepted]] = await Promise.all([once(server, 'secureConnection'), once(client, 'secureConnect')])
  const trusted = accepted.authorized && client.authorized
  for (const socket of [client, accepted]) socket.destroy()
  server.close()
  return trusted
}

describe('from our own issuer', () => {
  let first
  beforeAll(async () => {
    first = await reconcile(0)
  })

  it('let an allocator and its collector trust each other, and no stranger', async () => {
    const stranger = { ...(await reconcile(0)).secret(CLIENT), 'ca.crt': first.secret(CLIENT)['ca.crt'] }
    expect(await handshake(first.secret(SERVER), first.secret(CLIENT))).toBe(true)
    expect(await handshake(first.secret(SERVER), stranger)).toBe(false)
  })

  it('are kept, and then renewed without a restart', async () => {
    expect((await reconcile(71, first.children)).children).toEqual(first.children)
    const due = await reconcile((first.wakeAt - START) / DAY + 0.1, first.children)
    expect(Math.round((first.wakeAt - START) / DAY)).toBe(72)
    expect(renewed(first, due)).toEqual([SERVER, CLIENT])
    expect(due.pod()).toEqual(first.pod())
  })

  it('stay valid and trusted from each wake to the next, with one restart for a new CA', async () => {
    const templates = new Set()
    for (let before = first; before.wakeAt < START + 800 * DAY; ) {
      const after = await reconcile((before.wakeAt - START) / DAY, before.children)
      expect(after.wakeAt > before.wakeAt).toBe(true)
      for (const name of [SERVER, CLIENT]) {
        const leaf = new X509Certificate(after.secret(name)['tls.crt'])
        expect(Date.parse(leaf.validTo) - after.wakeAt).toBeGreaterThan(7 * DAY)
        // The peer may not have restarted yet.
        expect(parseBundle(before.secret(CLIENT)['ca.crt']).some((ca) => leaf.verify(ca.publicKey))).toBe(true)
      }
      templates.add(JSON.stringify(after.pod()))
      before = after
    }
    expect(templates.size).toBe(2)
  })

  it('replace only what is damaged', async () => {
    const damaged = first.children.map((child) =>
      child.metadata.name === CLIENT ? { ...child, data: { ...child.data, 'tls.key': '' } } : child,
    )
    expect(renewed(first, await reconcile(1, damaged))).toEqual([CLIENT])
  })

  it('are placeholders with no cluster', async () => {
    expect((await renderFirst([resource])).secret(CA)).toEqual({ 'tls.crt': '<generated>', 'tls.key': '<generated>' })
  })
})

describe("cert-manager's", () => {
  let inherited
  const changed = (metadata) =>
    inherited.map((secret) => ({ ...secret, metadata: { ...secret.metadata, ...metadata } }))
  beforeAll(async () => {
    inherited = await certManagerSecrets('pool', 'shop', new Date(START - 75 * DAY))
  })

  it('are taken as they are, past the day on which cert-manager would renew them', async () => {
    const { child } = await reconcile(-10, inherited)
    for (const { metadata, data } of inherited) expect(data).toMatchObject(child('Secret', metadata.name).data)
  })

  it('are renewed under the same CA, without a restart', async () => {
    const [before, after] = [await reconcile(-10, inherited), await reconcile(0, inherited)]
    expect(renewed(before, after)).toEqual([SERVER, CLIENT])
    expect(after.pod()).toEqual(before.pod())
    expect(await handshake(after.secret(SERVER), after.secret(CLIENT))).toBe(true)
  })

  it('are left alone while a Certificate owns them', async () => {
    const owner = { apiVersion: 'cert-manager.io/v1', kind: 'Certificate', name: CA, controller: true }
    const { child, warnings, pod } = await reconcile(0, changed({ ownerReferences: [owner] }))
    expect(child('Secret')).toBeUndefined()
    expect(pod().spec.volumes[1].secret).toEqual({ secretName: SERVER })
    expect(warnings).toEqual([expect.stringContaining('cert-manager owns the Secrets')])
  })

  it('sign nothing if another Issuer made them', async () => {
    await expect(reconcile(0, changed({ annotations: { 'cert-manager.io/issuer-name': 'company' } }))).rejects.toThrow(
      'Secret pool-ca-cert: it exists already and belongs to someone else',
    )
  })
})

describe("the user's", () => {
  const pair = { certificateSecret: { name: 'pki', key: 'server.pem' }, keySecret: { name: 'pki' } }
  const tls = {
    certificateAuthorityCertificate: { configMap: { name: 'pki' } },
    serverCertificate: pair,
    clientCertificate: pair,
  }
  const render = (stringData) =>
    renderFirst([
      allocator({ scrapeConfigs: [JOB], mtls: { enabled: true, useCertManager: false, tls } }),
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'pki' }, stringData },
    ])

  it('are mounted file by file, with one volume for each source', async () => {
    const { pod, child, warnings } = await render({ 'server.pem': 'a', 'tls.key': 'k' })
    expect([child('Secret'), warnings]).toEqual([undefined, []])
    expect(pod().spec.volumes.slice(1)).toEqual([
      { name: `${SERVER}-0`, configMap: { name: 'pki' } },
      { name: `${SERVER}-1`, secret: { secretName: 'pki' } },
    ])
    expect(pod().spec.containers[0].volumeMounts.slice(1)).toEqual([
      { name: `${SERVER}-0`, mountPath: '/tls/ca.crt', subPath: 'ca.crt', readOnly: true },
      { name: `${SERVER}-1`, mountPath: '/tls/tls.crt', subPath: 'server.pem', readOnly: true },
      { name: `${SERVER}-1`, mountPath: '/tls/tls.key', subPath: 'tls.key', readOnly: true },
    ])
  })

  it('restart the pods when they are renewed, by a hash that knows nothing of the key', async () => {
    const pod = async (cert, key) => (await render({ 'server.pem': cert, 'tls.key': key })).pod()
    expect(await pod('a', 'k')).not.toEqual(await pod('b', 'k'))
    expect(await pod('a', 'k')).toEqual(await pod('a', 'other'))
  })

  it('are reported when a key is missing', async () => {
    expect((await render({ 'tls.key': 'k' })).warnings).toEqual([
      'pods cannot use mutual TLS: Secret pki has no key server.pem',
    ])
  })
})
