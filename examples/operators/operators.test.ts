import { once } from 'node:events'
import { createServer } from 'node:http'
import { defineOperator, z } from 'keelson'
import { ConfigMap, Deployment, Job, make, Namespace, ResourceQuota, RoleBinding } from 'keelson/kube'
import { startSandbox } from 'keelson/testing'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { DatabaseUser, databaseUsers } from './database-user.js'
import { PeriodicJob, periodicJobs } from './periodic-job.js'
import { reloader } from './reloader.js'
import { Tenant, tenants } from './tenant.js'

const database = { isDown: false, users: new Set(), writes: 0 }
const server = createServer(({ method, url }, response) => {
  if (database.isDown) return response.writeHead(503).end()
  database.writes++
  database.users[method === 'PUT' ? 'add' : 'delete'](url)
  response.end()
})
const isGoing = (object) => !object || object.metadata.deletionTimestamp
const says = (text) => (resource) => resource?.status?.conditions?.some(({ message }) => message.includes(text))
let sandbox

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const controllers = () => [
    tenants,
    periodicJobs,
    reloader,
    databaseUsers(`http://127.0.0.1:${server.address().port}`),
  ]
  const operators = [defineOperator({ name: 'examples', settings: z.object({}), controllers })]
  sandbox = await startSandbox({ operators, timeoutMs: 60_000 })
}, 600_000)
afterAll(() => sandbox?.stop().finally(() => server.close()), 60_000)

it('fills the namespaces of a Tenant, repairs them, and takes them away', async () => {
  const tenant = (...stages) => make(Tenant, { name: 'shop' }, { spec: { stages, group: 'shop' } })
  await sandbox.apply(tenant('test', 'live'))
  await sandbox.ready(Tenant, 'shop')
  for (const stage of ['test', 'live'])
    expect((await sandbox.get(ResourceQuota, `shop-${stage}/tenant`)).spec.hard).toEqual({ pods: '50' })
  await sandbox.delete(RoleBinding, 'shop-live/tenant')
  await sandbox.until(RoleBinding, 'shop-live/tenant', Boolean)

  await sandbox.apply(tenant('live'))
  await sandbox.until(Namespace, 'shop-test', isGoing)
  await sandbox.ready(Tenant, 'shop')
  expect(await sandbox.get(ResourceQuota, 'shop-live/tenant')).toBeDefined()
  await sandbox.delete(Tenant, 'shop')
  await sandbox.until(Namespace, 'shop-live', isGoing)
})

it('makes and removes a DatabaseUser, and waits for both while the database is down', async () => {
  const user = (access) => make(DatabaseUser, { name: 'till' }, { spec: { access } })
  await expect(sandbox.apply(user({ type: 'Owner' }))).rejects.toThrow('schema is required where type is Owner')
  await expect(sandbox.apply(user({ type: 'ReadOnly', schema: 'a' }))).rejects.toThrow('schema has no place')
  database.isDown = true
  await sandbox.apply(user({ type: 'Owner', schema: 'sales' }))
  await sandbox.until(DatabaseUser, 'till', says('the database answered 503'))
  database.isDown = false
  const { metadata } = await sandbox.ready(DatabaseUser, 'till')
  expect([[...database.users], database.writes]).toEqual([['/users/default.till'], 1])
  expect(Object.keys(metadata.annotations)).toEqual([expect.stringContaining('keelson.dev/done-')])

  database.isDown = true
  await sandbox.delete(DatabaseUser, 'till')
  await sandbox.until(DatabaseUser, 'till', says('the database answered 503'))
  database.isDown = false
  await sandbox.until(DatabaseUser, 'till', (resource) => !resource)
  expect([...database.users]).toEqual([])
})

it('restarts a selected Deployment for its ConfigMap, and lets go of it with the label', async () => {
  const containers = [{ name: 'app', image: 'app', envFrom: [{ configMapRef: { name: 'app' } }] }]
  const template = { metadata: { labels: { app: 'app' } }, spec: { containers } }
  const spec = { selector: { matchLabels: { app: 'app' } }, template }
  const app = (reload, more) =>
    make(Deployment, { name: 'app', labels: { 'example.com/reload': reload } }, { spec: { ...spec, ...more } })
  const stampOf = (deployment) => deployment.spec.template.metadata.annotations?.['example.com/inputs']
  await sandbox.apply(make(ConfigMap, { name: 'app' }, { data: { colour: 'red' } }))
  await expect(sandbox.apply(app('true', { strategy: { type: 'Recreate' } }))).rejects.toThrow('would stop all pods')
  await sandbox.apply(app('true'))
  const seen = await sandbox.until(Deployment, 'app', (found) => found.metadata.annotations?.['example.com/inputs'])
  expect(stampOf(seen)).toBeUndefined()

  await sandbox.apply(make(ConfigMap, { name: 'app' }, { data: { colour: 'blue' } }))
  await sandbox.until(Deployment, 'app', stampOf)
  await sandbox.apply(app('false', { strategy: { type: 'RollingUpdate' } }))
  const { metadata } = await sandbox.until(Deployment, 'app', (found) => !stampOf(found))
  expect(Object.keys(metadata.annotations ?? {}).filter((key) => key !== 'deployment.kubernetes.io/revision')).toEqual(
    [],
  )
})

it('runs a PeriodicJob of either version again and again, and each period only once', async () => {
  const old = { apiVersion: 'example.com/v1', kind: 'PeriodicJob', metadata: { name: 'tick' } }
  await sandbox.apply({ ...old, spec: { image: 'busybox', seconds: 3600 } })
  const { spec } = await sandbox.ready(PeriodicJob, 'tick')
  expect(spec).toEqual({ image: 'busybox', every: '3600s' })
  await sandbox.until(PeriodicJob, 'tick', (job) => job?.status?.succeeded >= 1)
  sandbox.advance(3_600_000)
  await sandbox.until(PeriodicJob, 'tick', (job) => job?.status?.succeeded >= 2)

  // This period began in 1970.
  await sandbox.apply(make(PeriodicJob, { name: 'rare' }, { spec: { image: 'busybox', every: '1000000h' } }))
  await sandbox.until(PeriodicJob, 'rare', (job) => job?.status?.succeeded === 1)
  await sandbox.delete(Job, 'rare-0')
  await sandbox.until(PeriodicJob, 'rare', (job) => job?.status?.succeeded === 0)
  expect(await sandbox.get(Job, 'rare-0')).toBeUndefined()
})
