import { DaprInstance, INSTANCE_NAME } from '../../src/operators/dapr/api/kinds.ts'
import { scraping } from '../support/allocators.ts'
import { collector, FULL_SPEC } from '../support/collectors.ts'
import { SECRETS as BUCKETS, SAMPLES, UNSUPPORTED } from '../support/every-kind.ts'
import { STATIC_TENANTS, stack } from '../support/stacks.ts'

export const NAMESPACE = 'shop'

const placed = (object) => ({
  ...object,
  metadata: { ...object.metadata, namespace: NAMESPACE, uid: 'uid', generation: 1 },
})

const values = { logLevel: 'info', replicas: 1, ha: false, dapr_placement: { fsGroup: 1 } }

/** Resources that work, at least one of each kind. The others are made from them. */
export const BASES = [
  ...SAMPLES.map(({ object }) => object),
  UNSUPPORTED,
  stack({ tenants: STATIC_TENANTS }, 'tenants'),
  collector(FULL_SPEC, { name: 'full' }),
  collector(scraping({}), { name: 'scraper' }),
  { apiVersion: DaprInstance.apiVersion, kind: DaprInstance.kind, metadata: { name: INSTANCE_NAME }, spec: { values } },
].map(placed)

/** What they refer to. */
export const SECRETS = [
  ...BUCKETS,
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'oidc' }, stringData: { clientID: 'loki' } },
].map(placed)
