import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Role, RoleBinding, ServiceMonitor } from '../../../src/kube/kinds.ts'
import { toYaml } from '../../../src/kube/yaml.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { AlertingRule } from '../../../src/operators/loki/api/rules.ts'
import { alert, bucket, STATIC_TENANTS, stack, V13 } from '../../support/stacks.ts'

const V12 = { version: 'v12', effectiveDate: '2022-06-01' }
const featureGates = {
  lokiStackGateway: true,
  httpEncryption: true,
  grpcEncryption: true,
  builtInCertManagement: { enabled: true },
}

/** Which file a rule gets depends on whether its tenant had a folder before it, so these have tenants to themselves. */
function alertOf(tenantID, ...args) {
  const rules = alert(...args)
  return { ...rules, spec: { ...rules.spec, tenantID } }
}

/** Has claims, a CA with its certificates, a gateway's cookie secret and a schema history. */
export const loki = {
  name: 'loki',
  operators: ['loki'],
  kinds: () => [LokiStack, AlertingRule, Role, RoleBinding, ServiceMonitor],
  removable: [LokiStack, AlertingRule],
  refuses: LokiStack,
  /** A new stack has no schema to drop, and so needs another mistake, which is found before any certificate is made. */
  firstMistake: { limits: { global: { retention: { days: 1, streams: [{ days: 1, selector: '(' }] } } } },
  switches: ['ruler', 'secondRule', 'otherBucketKey', 'networkPolicies', 'twoIngesters', 'retention'],

  prepare({ dir }) {
    writeFileSync(join(dir, 'gates.yaml'), toYaml({ featureGates }))
    return [`--config=${join(dir, 'gates.yaml')}`]
  },

  objects: (on) => [
    bucket({ access_key_secret: on.otherBucketKey ? 'plum' : 'pear' }),
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'oidc' }, stringData: { clientID: 'loki' } },
    on.ruler && alertOf('plums', 'jammed'),
    on.ruler && on.secondRule && alertOf('quinces', 'idle', 'sum(rate({app="press"} [5m])) < 1'),
    stack({
      // The mistake would make the older logs unreadable.
      storage: { secret: { name: 'bucket', type: 's3' }, schemas: on.mistake ? [V13] : [V12, V13] },
      tenants: STATIC_TENANTS,
      rules: { enabled: on.ruler, selector: {} },
      networkPolicies: { ruleSet: on.networkPolicies ? 'RestrictIngressEgress' : 'None' },
      template: { ingester: { replicas: on.twoIngesters ? 2 : 1 }, gateway: { replicas: 1 } },
      limits: on.retention ? { global: { retention: { days: 7 } } } : undefined,
    }),
  ],
}
