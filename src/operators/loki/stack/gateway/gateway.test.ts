import { describe, expect, it } from 'vitest'
import {
  CLUSTER_DNS,
  configMap,
  INHERITED,
  RULES_ON,
  reconcileLoki,
  refusal,
  rolled,
  secret,
} from '../../../../../test/support/render-loki.ts'
import { decodeData } from '../../../../kube/secrets.ts'
import { parseYaml } from '../../../../kube/yaml.ts'

const OIDC = { secret: { name: 'login' }, issuerURL: 'https://login.test', groupClaim: 'teams' }
const PEARS = { tenantName: 'pears', tenantId: '007', oidc: OIDC }
const PLUMS = { tenantName: 'plums', tenantId: 'p', mTLS: { ca: { caName: 'trust' } } }
const RBAC = {
  roles: [{ name: 'reader', resources: ['logs'], tenants: ['pears'], permissions: ['read'] }],
  roleBindings: [{ name: 'pickers', roles: ['reader'], subjects: [{ kind: 'group', name: 'no: #1' }] }],
}
const OPA = { opa: { url: 'http://judge.test/allow' } }
const STATIC = { mode: 'static', authentication: [PEARS, PLUMS], authorization: RBAC }
const DYNAMIC = { mode: 'dynamic', authentication: [PEARS], authorization: OPA }
const OWN_TLS = { certificate: { secretName: 'own', key: 'crt' }, privateKey: { secretName: 'own', key: 'key' } }
const ENCRYPTED = { gates: { httpEncryption: true } }
const INPUTS = [
  CLUSTER_DNS,
  secret('login', { clientID: 'gate', clientSecret: 'plum: #42' }),
  secret('own', { crt: 'certificate', key: 'key' }),
  configMap('trust', { 'service-ca.crt': 'authority' }),
]

const withInputs = ({ others = [], ...options } = {}) => ({ ...options, others: [...INPUTS, ...others] })
const gateway = (tenants, options, spec) => reconcileLoki({ tenants, ...spec }, withInputs(options))
const tenantsOf = ({ secretData }) => parseYaml(secretData('orchard-gateway')['tenants.yaml']).tenants
const filesOf = ({ child }) => decodeData(child('ConfigMap', 'orchard-gateway').binaryData)
const url = (component, scheme = 'http') => `${scheme}://orchard-${component}-http.farm.svc.cluster.local:3100`

it.each([
  ['without tenants', undefined, {}],
  ['with its gate off', STATIC, { lokiStackGateway: false }],
])('there is no gateway %s', async (_, tenants, gates) => {
  const { components, names } = await gateway(tenants, { gates, ...INHERITED })
  expect(components).not.toContain('gateway')
  expect([...names('Ingress'), ...names('Secret')]).toEqual([])
})

describe('modes static and dynamic', () => {
  it('static lists the tenants and decides by the roles', async () => {
    const stack = await gateway(STATIC)
    const opa = {
      query: 'data.lokistack.allow',
      paths: ['/etc/lokistack-gateway/rbac.yaml', '/etc/lokistack-gateway/lokistack-gateway.rego'],
    }
    const oidc = { clientID: 'gate', clientSecret: 'plum: #42', issuerURL: 'https://login.test', groupClaim: 'teams' }
    expect(tenantsOf(stack)).toEqual([
      { name: 'pears', id: '007', oidc, opa },
      { name: 'plums', id: 'p', mTLS: { caPath: '/var/run/tenants-ca/plums/service-ca.crt' }, opa },
    ])
    expect(parseYaml(filesOf(stack)['rbac.yaml'])).toEqual(RBAC)
    expect(filesOf(stack)['lokistack-gateway.rego']).toMatch(/^package lokistack\n/)
    for (const path of opa.paths) expect(stack.volumeAt('gateway', path).configMap.name).toBe('orchard-gateway')
    expect(stack.volumeAt('gateway', '/etc/lokistack-gateway/tenants.yaml').secret.secretName).toBe('orchard-gateway')
    expect(stack.volumeAt('gateway', '/var/run/tenants-ca/plums')).toMatchObject({
      name: 'plums-ca-bundle',
      configMap: { name: 'trust' },
    })
  })

  it('dynamic asks the external OPA', async () => {
    expect(tenantsOf(await gateway(DYNAMIC)).map(({ opa }) => opa)).toEqual([OPA.opa])
  })

  it("mounts an issuer's CA", async () => {
    const authentication = [{ ...PEARS, oidc: { ...OIDC, issuerCA: { caName: 'issuer', caKey: 'own.pem' } } }]
    const stack = await gateway({ ...DYNAMIC, authentication }, { others: [configMap('issuer', { 'own.pem': 'x' })] })
    expect(tenantsOf(stack)[0].oidc.issuerCAPath).toBe('/var/run/tenants-ca/pears/own.pem')
    expect(stack.volumeAt('gateway', '/var/run/tenants-ca/pears').configMap.name).toBe('issuer')
  })

  it('sends reads, writes and rules to their components', async () => {
    expect((await gateway(DYNAMIC)).container('gateway').args.join()).not.toContain('logs.rules')
    expect((await gateway(DYNAMIC, {}, RULES_ON)).container('gateway').args).toEqual(
      expect.arrayContaining([
        `--logs.read.endpoint=${url('query-frontend')}`,
        `--logs.tail.endpoint=${url('query-frontend')}`,
        `--logs.write.endpoint=${url('distributor')}`,
        `--logs.rules.endpoint=${url('ruler')}`,
        '--logs.rules.read-only=true',
      ]),
    )
  })

  it('leaves the data of the token Secret to the control plane', async () => {
    const { type, data, metadata } = (await gateway(STATIC)).child('Secret', 'orchard-gateway-token')
    expect([type, data]).toEqual(['kubernetes.io/service-account-token', undefined])
    expect(metadata.annotations['kubernetes.io/service-account.name']).toBe('orchard-gateway')
  })

  it.each([
    ['a role', { ...STATIC, authorization: { ...RBAC, roles: [{ ...RBAC.roles[0], permissions: ['write'] }] } }, []],
    [
      'a binding',
      { ...STATIC, authorization: { ...RBAC, roleBindings: [{ ...RBAC.roleBindings[0], subjects: [] }] } },
      [],
    ],
    ['a client secret', STATIC, [secret('login', { clientID: 'gate', clientSecret: 'new' })]],
    ["a tenant's authority", STATIC, [configMap('trust', { 'service-ca.crt': 'new' })]],
  ])('a change of %s rolls the gateway alone', async (_, tenants, others) => {
    expect(rolled(await gateway(STATIC), await gateway(tenants, { others }))).toEqual(['gateway'])
  })

  it.each(['Team_A.b', 'orchard', 'orchard-gateway'])('gives the tenant %s a volume of its own', async (tenantName) => {
    const { pod } = await gateway({ ...DYNAMIC, authentication: [{ ...PLUMS, tenantName }] }, ENCRYPTED)
    const names = pod('gateway').spec.volumes.map(({ name }) => name)
    expect(names).toEqual([...new Set(names)].filter((name) => /^[-a-z\d]+$/.test(name)))
  })
})

describe('refusals', () => {
  const only = (tenant) => ({ ...DYNAMIC, authentication: [tenant] })
  const named = (name) => only({ ...PEARS, oidc: { ...OIDC, secret: { name } } })
  const served = (tls) => ({ ...DYNAMIC, gateway: { tls } })
  const passing = (ca) => ({ mode: 'passthrough', passthrough: { ca } })
  const TENANTS = 'InvalidTenantsConfiguration'

  it.each([
    [TENANTS, 'authentication: is required', { ...STATIC, authentication: [] }],
    [TENANTS, 'authorization.roles: is required', { ...STATIC, authorization: { ...RBAC, roles: undefined } }],
    [TENANTS, 'authorization.roleBindings: is required', { ...STATIC, authorization: { roles: RBAC.roles } }],
    [TENANTS, 'authorization.opa: is not allowed', { ...STATIC, authorization: { ...RBAC, ...OPA } }],
    [TENANTS, 'authentication: is required', { mode: 'dynamic', authorization: OPA }],
    [TENANTS, 'authorization.opa: is required', { ...DYNAMIC, authorization: undefined }],
    [TENANTS, 'authorization.roles: is not allowed', { ...DYNAMIC, authorization: { ...RBAC, ...OPA } }],
    [TENANTS, 'authentication: is not allowed', { mode: 'openshift-logging', authentication: [PEARS] }],
    [TENANTS, 'authorization.opa: is not allowed', { mode: 'openshift-network', authorization: OPA }],
    [TENANTS, 'authentication: is not allowed', { mode: 'passthrough', authentication: [PEARS] }],
    [TENANTS, 'authentication[0]: needs one of', only({ ...PEARS, ...PLUMS })],
    [TENANTS, 'authentication[0]: needs one of', only({ tenantName: 'a', tenantId: 'a' })],
    [TENANTS, 'authentication[0].tenantName', only({ ...PLUMS, tenantName: 'a/b' })],
    [TENANTS, 'authentication[1].tenantName', { ...DYNAMIC, authentication: [PEARS, PEARS] }],
    ['MissingGatewayTenantSecret', 'authentication[0].oidc.secret.name', named('absent')],
    ['InvalidGatewayTenantSecret', 'authentication[0].oidc.secret.name', named('own')],
    [
      'MissingGatewayTenantConfigMap',
      'authentication[0].mTLS.ca.caName',
      only({ ...PLUMS, mTLS: { ca: { caName: 'x' } } }),
    ],
    [
      'InvalidGatewayTenantConfigMap',
      'authentication[0].oidc.issuerCA.caName',
      only({ ...PEARS, oidc: { ...OIDC, issuerCA: { caName: 'trust', caKey: 'x' } } }),
    ],
    ['InvalidGatewayTLSConfig', 'gateway.tls: needs both', served({ certificate: OWN_TLS.certificate })],
    [
      'InvalidGatewayTLSConfig',
      'gateway.tls.privateKey',
      served({ ...OWN_TLS, privateKey: { secretName: 'own', key: 'x' } }),
    ],
    ['MissingGatewayTLSConfig', 'gateway.tls.ca', served({ ...OWN_TLS, ca: { configMapName: 'absent', key: 'x' } })],
    ['InvalidPassthroughConfiguration', 'passthrough.ca: is required', passing(undefined)],
    ['InvalidPassthroughConfiguration', 'passthrough.ca: there is no', passing({ secretName: 'absent', key: 'x' })],
    ['InvalidPassthroughConfiguration', 'passthrough.ca: the ConfigMap', passing({ configMapName: 'trust', key: 'x' })],
  ])('%s for %s (%#)', async (reason, problem, tenants) => {
    expect(await refusal({ tenants }, withInputs(ENCRYPTED))).toContain(`${reason} spec.tenants.${problem}`)
  })

  it('the default mode needs OpenShift', async () => {
    expect(await refusal({ tenants: {} })).toMatch(/^MissingGatewayOpenShiftBaseDomain spec.tenants.mode: /)
  })
})

describe("OpenShift's modes", () => {
  it.each([
    ['openshift-logging', ['application', 'infrastructure', 'audit']],
    ['openshift-network', ['network']],
  ])('%s has the tenants %j, whose cookie secrets last', async (mode, names) => {
    const first = await gateway({ mode })
    const cookies = tenantsOf(first).map(({ openshift }) => openshift.cookieSecret)
    expect(tenantsOf(first).map(({ name }) => name)).toEqual(names)
    expect(tenantsOf(first)[0].openshift.redirectURL).toContain('orchard-farm.apps.valley.test')
    expect([...new Set(cookies)].map(({ length }) => length)).toEqual(names.map(() => 32))
    expect((await gateway({ mode }, { live: first.children })).children).toEqual(first.children)
  })

  it('makes new cookie secrets when the old file is damaged', async () => {
    const stack = await gateway({}, { live: [secret('orchard-gateway', { 'tenants.yaml': '{' })] })
    expect(tenantsOf(stack)[0].openshift.cookieSecret).toHaveLength(32)
  })

  it.each([
    [undefined, ['--opa.admin-groups=system:cluster-admins,cluster-admin,dedicated-admin']],
    [['farmers'], ['--opa.admin-groups=farmers']],
    [[], []],
  ])('gives the sidecar the admin groups %j', async (adminGroups, flags) => {
    const [, opa] = (await gateway({ openshift: { adminGroups } })).pod('gateway').spec.containers
    expect([opa.name, ...opa.ports.map(({ containerPort }) => containerPort)]).toEqual(['opa', 8082, 8083])
    expect(opa.args.filter((arg) => arg.includes('admin-groups'))).toEqual(flags)
  })

  it('has accounts, roles and bundles for the gateway and the ruler', async () => {
    const { names, pod } = await gateway({}, {}, RULES_ON)
    expect(names('ServiceAccount')).toEqual(['orchard', 'orchard-gateway', 'orchard-ruler'])
    expect(pod('ruler').spec.serviceAccountName).toBe('orchard-ruler')
    expect(names('ClusterRoleBinding')).toEqual(['orchard-gateway-authorizer', 'orchard-ruler-authorizer'])
    expect(names('RoleBinding')).toEqual(['orchard-metrics-discovery'])
    expect(names('ConfigMap')).toEqual(expect.arrayContaining(['orchard-gateway-ca-bundle', 'orchard-ruler-ca-bundle']))
  })

  it('leaves the cluster role of a namesake in another namespace alone, and keeps its own', async () => {
    const theirs = structuredClone((await gateway({})).child('ClusterRoleBinding', 'orchard-gateway-authorizer'))
    theirs.subjects[0].namespace = 'elsewhere'
    const ours = await gateway({}, { others: [theirs] })
    expect(ours.names('ClusterRoleBinding')).toEqual(['orchard-gateway-authorizer.farm'])
    expect((await gateway({}, { live: ours.children })).names('ClusterRole')).toEqual(ours.names('ClusterRoleBinding'))
  })
})

describe('mode passthrough', () => {
  it('runs another image, with no files', async () => {
    const { container, names, trigger } = await gateway(
      {
        mode: 'passthrough',
        passthrough: { defaultTenant: 'pears' },
      },
      INHERITED,
    )
    expect(container('gateway').image).toBe('quay.io/openshift-logging/passthrough-gateway:latest')
    expect(container('gateway').args).toContain('-default-tenant=pears')
    expect([...names('ConfigMap'), ...names('Secret')]).not.toContain('orchard-gateway')
    expect(trigger('gateway', 'config-hash')).toBe('')
  })

  it('demands client certificates under encryption', async () => {
    const passthrough = { ca: { configMapName: 'trust', key: 'service-ca.crt' } }
    const { container, volumeAt } = await gateway({ mode: 'passthrough', passthrough }, ENCRYPTED)
    expect(container('gateway').args).toContain('-tls-client-auth=RequireAndVerifyClientCert')
    expect(container('gateway').args).toContain('-tls-client-ca-file=/var/run/ca/client/service-ca.crt')
    expect(volumeAt('gateway', '/var/run/ca/client').configMap.name).toBe('trust')
  })
})

describe('encryption', () => {
  const serving = ({ volumeAt }) =>
    volumeAt('gateway', '/var/run/tls/http/server').projected.sources.map(({ secret }) => secret.name)

  it('calls Loki with its client certificate, and says which Secret it lacks to serve with', async () => {
    const stack = await gateway(STATIC, ENCRYPTED)
    expect(stack.container('gateway').args).toContain(`--logs.write.endpoint=${url('distributor', 'https')}`)
    expect(stack.container('gateway').args).toContain('--tls.client-auth-type=RequestClientCert')
    expect(stack.container('gateway').readinessProbe.httpGet).toEqual({ path: '/ready', port: 8081, scheme: 'HTTPS' })
    expect(stack.volumeAt('gateway', '/var/run/tls/http/upstream').secret.secretName).toBe(
      'orchard-gateway-client-http',
    )
    expect(serving(stack)).toEqual(['orchard-gateway-http', 'orchard-gateway-http'])
    expect(stack.warnings).toContainEqual(expect.stringContaining('"orchard-gateway-http"'))
  })

  it("serves with the user's certificate, and rolls when it changes", async () => {
    const tenants = { ...DYNAMIC, gateway: { tls: OWN_TLS } }
    const before = await gateway(tenants, ENCRYPTED)
    const after = await gateway(tenants, { ...ENCRYPTED, others: [secret('own', { crt: 'new', key: 'key' })] })
    expect(serving(before)).toEqual(['own', 'own'])
    expect(rolled(before, after)).toEqual(['gateway'])
  })

  it("asks OpenShift's service CA behind its gate", async () => {
    const gates = {
      httpEncryption: true,
      builtInCertManagement: { enabled: true },
      openshift: { servingCertsService: true },
    }
    const { child, warnings } = await gateway({}, { gates })
    expect(child('Service', 'orchard-gateway-http').metadata.annotations).toMatchObject({
      'service.beta.openshift.io/serving-cert-secret-name': 'orchard-gateway-http',
    })
    expect(warnings).toEqual([])
  })
})

describe('exposure', () => {
  it('is an Ingress with no host or class', async () => {
    const backend = { service: { name: 'orchard-gateway-http', port: { name: 'public' } } }
    expect((await gateway(STATIC)).child('Ingress', 'orchard').spec).toEqual({
      defaultBackend: backend,
      rules: [{ http: { paths: [{ path: '/api/logs/v1', pathType: 'Prefix', backend }] } }],
    })
  })

  it("takes a host, a class and TLS, and then no other host's requests", async () => {
    const annotations = { 'cert-manager.io/cluster-issuer': 'company' }
    const ingress = { host: 'logs.test', ingressClassName: 'inner', tls: { secretName: 'logs-tls' }, annotations }
    const { metadata, spec } = (await gateway({ ...STATIC, ingress })).child('Ingress', 'orchard')
    expect(metadata.annotations).toEqual(annotations)
    expect(spec).toEqual({
      ingressClassName: 'inner',
      rules: [{ host: 'logs.test', http: { paths: [expect.objectContaining({ path: '/' })] } }],
      tls: [{ hosts: ['logs.test'], secretName: 'logs-tls' }],
    })
  })

  it.each([
    ['Ingress', 'with settings for one', { ...DYNAMIC, ingress: { host: 'logs.test' } }, {}],
    ['Route', 'in an OpenShift mode', {}, {}],
    ['Route', 'in another mode', DYNAMIC, {}],
    ['Ingress', 'when the operator is told so', DYNAMIC, { lokiExpose: 'ingress' }],
    ['', 'with disableIngress', { ...DYNAMIC, disableIngress: true }, {}],
  ])('where there are Routes, is %j %s', async (kind, _, tenants, settings) => {
    const { all } = await gateway(tenants, { absentKinds: [], settings })
    expect([...all('Route'), ...all('Ingress')].map((object) => object.kind).join()).toBe(kind)
  })

  it.each([
    ['edge', DYNAMIC, {}],
    ['reencrypt', DYNAMIC, ENCRYPTED],
    ['passthrough', STATIC, ENCRYPTED],
    ['passthrough', { ...DYNAMIC, gateway: { tls: OWN_TLS } }, ENCRYPTED],
  ])('ends TLS by %s (%#)', async (termination, tenants, options) => {
    const { child } = await gateway(tenants, { ...options, absentKinds: [] })
    expect(child('Route', 'orchard').spec.tls).toEqual({ termination })
  })
})
