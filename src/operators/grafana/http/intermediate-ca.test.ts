import { expect, it, onTestFinished } from 'vitest'
import { underIntermediateCa } from '../../../../test/support/intermediate-ca.ts'
import { Transport } from '../../../kube/transport.ts'
import { serve } from './loopback.fixture.ts'
import { Outbound } from './outbound.ts'

it('trusts a CA that is not a root, for a cluster and for a Grafana, and no other (R11)', async () => {
  const [ours, other] = [await underIntermediateCa(), await underIntermediateCa()]
  const { url } = await serve((_, response) => response.end('{}'), ours.pair)
  const toCluster = (ca) => {
    const transport = new Transport({ server: url.origin, credentials: async () => ({ headers: {}, tls: { ca } }) })
    onTestFinished(() => transport.close())
    return transport.json({ method: 'GET', path: '/' })
  }
  const toGrafana = (ca) =>
    new Outbound({ tls: { ca } }).send({ method: 'GET', url, signal: new AbortController().signal, maxBytes: 9 })
  for (const reach of [toCluster, toGrafana]) {
    await expect(reach(ours.ca)).resolves.toBeDefined()
    await expect(reach(other.ca)).rejects.toThrow(/certificate|TLS/)
  }
})
