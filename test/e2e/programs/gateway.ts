import { ConfigMap, make, Secret } from '../../../src/kube/kinds.ts'
import { createCa, issueCertificate } from '../../../src/runtime/certificates/pki.ts'

/**
 * The `tenants` of the stack `logs`, in mode static with mutual TLS. Each tenant trusts the same CA, so only the
 * roles keep them apart: the user NAME.test may read and write the tenant NAME.
 */
export async function mutualTlsTenants(ns, names) {
  const host = ns.host('logs-gateway-http')
  const authority = await createCa({ commonName: 'e2e', days: 1 })
  const issue = (hosts, by = authority) => issueCertificate(by, { commonName: 'e2e holder', hosts, days: 1 })
  const serving = await issue([host, `${host}.cluster.local`])
  await ns.apply(
    make(ConfigMap, { name: 'authority' }, { data: { 'ca.crt': authority.cert } }),
    make(Secret, { name: 'serving' }, { stringData: { 'tls.crt': serving.cert, 'tls.key': serving.key } }),
  )
  const tenants = {
    mode: 'static',
    gateway: {
      tls: {
        ca: { configMapName: 'authority', key: 'ca.crt' },
        certificate: { secretName: 'serving', key: 'tls.crt' },
        privateKey: { secretName: 'serving', key: 'tls.key' },
      },
    },
    authentication: names.map((name) => ({
      tenantName: name,
      tenantId: name,
      mTLS: { ca: { caName: 'authority', caKey: 'ca.crt' } },
    })),
    authorization: {
      roles: names.map((name) => ({ name, tenants: [name], resources: ['logs'], permissions: ['read', 'write'] })),
      roleBindings: names.map((name) => ({ name, roles: [name], subjects: [{ kind: 'user', name: `${name}.test` }] })),
    },
  }
  return {
    tenants,
    ca: authority.cert,
    url: (tenant) => `https://${host}:8080/api/logs/v1/${tenant}`,
    /** The TLS options of the user NAME.test, whose certificate `by` may have signed in place of the trusted CA. */
    user: async (name, by) => ({ ca: authority.cert, ...(await issue([`${name}.test`], by)) }),
  }
}
