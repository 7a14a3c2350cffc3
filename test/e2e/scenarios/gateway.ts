import { expect } from 'vitest'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { createCa } from '../../../src/runtime/certificates/pki.ts'
import { TLS_GATES } from '../keelson.ts'
import { mutualTlsTenants } from '../programs/gateway.ts'
import { linesIn, lokiStack, pushBody, queryPath } from '../programs/loki.ts'
import { createBucket } from '../programs/s3.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

const QUERY = queryPath('{app="till"}')
const PUSH = '/loki/api/v1/push'

export default {
  shows: "the gateway in mode static with mutual TLS admits a tenant to its own logs, and to no other's",
  images: ['loki', 'gateway', 's3', 'nodejs'],
  keelson: { gates: TLS_GATES },

  async run(run) {
    const { ns, step } = run
    const toolbox = await startToolbox(run, ns)
    await createBucket(run, ns, toolbox)
    const { tenants, url, user, ca } = await mutualTlsTenants(ns, ['pears', 'plums'])
    const [pears, plums] = [await user('pears'), await user('plums')]
    const read = async (tenant, as) => linesIn(await toolbox.json(url(tenant) + QUERY, as))
    const line = (text) => pushBody({ app: 'till' }, text)

    step('starting the stack')
    await ns.apply(lokiStack(run, { tenants }))
    await ns.settled(LokiStack, 'logs')

    step("writing and reading each tenant's own logs")
    for (const [tenant, as] of Object.entries({ pears, plums })) {
      const json = line(`of ${tenant}`)
      await eventually(() => toolbox.fetch(url(tenant) + PUSH, { ...as, json }))
      await eventually(async () => expect(await read(tenant, as)).toEqual([`of ${tenant}`]))
    }

    step("asking for another tenant's logs")
    const statuses = async (as) => [
      (await toolbox.request(url('plums') + QUERY, as)).status,
      (await toolbox.request(url('plums') + PUSH, { ...as, json: line('not of plums') })).status,
    ]
    expect(await statuses(pears), 'as another tenant').toEqual([403, 403])
    expect(await statuses(await user('nobody')), 'with no role').toEqual([403, 403])
    expect(await statuses({ ca }), 'with no certificate').toEqual([401, 401])
    // The gateway answers 500 to a certificate that it cannot verify.
    const untrusted = await user('plums', await createCa({ commonName: 'e2e', days: 1 }))
    expect(await statuses(untrusted), 'with a certificate of another authority').toEqual([500, 500])

    step('naming another tenant in the header')
    const claiming = (tenant) => ({ ...pears, headers: { 'X-Scope-OrgID': tenant } })
    for (const claim of ['plums', 'pears|plums']) expect(await read('pears', claiming(claim))).toEqual(['of pears'])
    await toolbox.fetch(url('pears') + PUSH, { ...claiming('plums'), json: line('still of pears') })
    await eventually(async () => expect(await read('pears', pears)).toEqual(['of pears', 'still of pears']))
    expect(await read('plums', plums)).toEqual(['of plums'])

    step('going to Loki without the gateway')
    const direct = `https://${ns.host('logs-query-frontend-http')}:3100${QUERY}`
    const answer = await toolbox.request(direct, { ...claiming('plums'), rejectUnauthorized: false })
    expect(answer).toEqual({ error: expect.stringMatching(/alert|ECONNRESET|socket hang up/) })
  },
}
