// Runs in a user's project, beside the compiled examples.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { defineOperator, z } from 'keelson'
import { ConfigMap, Deployment, make } from 'keelson/kube'
import { checkController } from 'keelson/testing'
import { DatabaseUser, databaseUsers } from './database-user.js'
import { periodicJobs } from './periodic-job.js'
import { reloader } from './reloader.js'
import { Tenant, tenants } from './tenant.js'

const database = createServer((_, response) => response.end())
await once(database.listen(0, '127.0.0.1'), 'listening')
const controllers = () => [
  tenants,
  periodicJobs,
  reloader,
  databaseUsers(`http://127.0.0.1:${database.address().port}`),
]

const labels = { 'example.com/reload': 'true' }
const containers = [{ name: 'app', image: 'app', envFrom: [{ configMapRef: { name: 'app' } }] }]
const template = { metadata: { labels }, spec: { containers } }
await checkController(
  [
    make(ConfigMap, { name: 'app' }, { data: { colour: 'red' } }),
    make(Deployment, { name: 'app', labels }, { spec: { selector: { matchLabels: labels }, template } }),
    make(ConfigMap, { name: 'app' }, { data: { colour: 'blue' } }),
    make(DatabaseUser, { name: 'till' }, { spec: { access: { type: 'ReadOnly' } } }),
    {
      apiVersion: 'example.com/v1',
      kind: 'PeriodicJob',
      metadata: { name: 'tick' },
      spec: { image: 'app', seconds: 60 },
    },
    make(Tenant, { name: 'shop' }, { spec: { stages: ['test'], group: 'shop' } }),
  ],
  { operators: [defineOperator({ name: 'examples', settings: z.object({}), controllers })] },
).finally(() => database.close())
