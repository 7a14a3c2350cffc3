import { describe, expect, it } from 'vitest'
import { renderIn } from '../../../../test/support/render-grafana.ts'
import { sha256 } from '../../../kube/json.ts'
import { ConfigMap, make, Secret } from '../../../kube/kinds.ts'
import { decodeData, encodeData } from '../../../kube/secrets.ts'
import { Grafana } from '../api/grafana.ts'
import { settingsSchema } from '../settings.ts'
import { adminUrlOf } from './admin-url.ts'
import { blueprintOf } from './blueprint.ts'
import { instanceChildren } from './children.ts'
import { pluginKey } from './plugins.ts'
import { validateInstance } from './validation.ts'
import { pinnedSpec } from './version.ts'

const settings = settingsSchema.parse({})

function render(spec = {}, { plugins = {}, metadata, ...cluster } = {}) {
  const hooks = {
    for: Grafana,
    validate: validateInstance,
    render: (grafana, context) => instanceChildren(grafana, plugins, settings, context),
  }
  return renderIn(hooks, make(Grafana, { name: 'g', namespace: 'shop', uid: 'owner', ...metadata }, { spec }), cluster)
}

const withPod = (spec) => ({ deployment: { spec: { template: { spec } } } })
const withContainer = (fields) => withPod({ containers: [{ name: 'grafana', ...fields }] })
const env = (container, name) => container.env.find((variable) => variable.name === name)?.value

describe('a plain Grafana', () => {
  it("has its children, each with the resource's labels", async () => {
    const labels = { team: 'a', 'applyset.kubernetes.io/part-of': 'x' }
    const { children, deployment, warnings } = await render({}, { metadata: { labels } })
    expect(children.map(({ metadata }) => metadata.name)).toEqual(
      ['admin-credentials', 'ini', 'sa', 'service', 'alerting', 'plugins', 'deployment'].map((name) => `g-${name}`),
    )
    for (const { metadata } of children)
      expect(metadata.labels).toEqual({ team: 'a', 'app.kubernetes.io/managed-by': 'grafana-operator' })
    expect(deployment.spec.template.metadata).toEqual({
      name: 'g-deployment',
      labels: { app: 'g' },
      annotations: { 'checksum/secrets': '' },
    })
    expect([deployment.spec.replicas, warnings]).toEqual([undefined, []])
  })

  it('has the ini whose hash is in its pod', async () => {
    const { child, container } = await render({
      config: {
        paths: { data: '/x' },
        dashboards: { versions_to_keep: '3' },
        plugins: { preinstall_auto_update: 'true' },
      },
    })
    const ini = child('g-ini').data['grafana.ini']
    expect(ini).toBe(
      '[dashboards]\nversions_to_keep = 3\n\n[paths]\ndata = /var/lib/grafana\nlogs = /var/log/grafana\n' +
        'plugins = /var/lib/grafana/plugins\nprovisioning = /etc/grafana/provisioning/\n\n' +
        '[plugins]\npreinstall_auto_update = true\n\n' +
        '[server]\nenable_gzip = false\n\n[unified_alerting]\nrule_version_record_limit = 5\n\n',
    )
    expect(env(container, 'CONFIG_HASH')).toBe(sha256(ini))
  })

  it.each([
    ['12.4.0', 'docker.io/grafana/grafana:12.4.0', false],
    ['13.0.0-beta', 'docker.io/grafana/grafana:13.0.0-beta', false],
    ['13.2.0', 'docker.io/grafana/grafana:13.2.0', true],
    ['example.com/grafana:13.2.0', 'example.com/grafana:13.2.0', false],
  ])('runs version %s', async (version, image, gzipOff) => {
    const { child, container } = await render({ version })
    expect([container.image, child('g-ini').data['grafana.ini'].includes('enable_gzip')]).toEqual([image, gzipOff])
  })

  it('pins the default version, or the image in the settings', () => {
    expect(pinnedSpec({}, {})).toEqual({ version: '13.1.3' })
    expect(pinnedSpec({}, { grafanaImage: 'a/b:1' })).toEqual({ version: 'a/b:1' })
    expect(pinnedSpec({}, { grafanaImage: 'a/b@sha256:1' })).toEqual({ version: 'a/b@sha256:1' })
    expect(pinnedSpec({ version: '1' }, settings)).toEqual({ version: '1' })
  })

  it('names no user on OpenShift, and no context where that is switched off', async () => {
    expect((await render()).container.securityContext.runAsUser).toBe(10_001)
    expect((await render({}, { absent: [] })).container.securityContext).not.toHaveProperty('runAsUser')
    const { pod, container } = await render({ disableDefaultSecurityContext: 'Pod' })
    expect([pod.securityContext, container.securityContext.runAsNonRoot]).toEqual([undefined, true])
  })

  it('is probed and reached on the port and protocol that it serves', async () => {
    const { resource, container } = await render({ config: { server: { protocol: 'https', http_port: '8443' } } })
    expect(container.readinessProbe.httpGet).toEqual({ path: '/api/health', port: 8443, scheme: 'HTTPS' })
    expect(adminUrlOf(blueprintOf(resource), [], { clusterDomain: 'k8s' })).toEqual({
      url: 'https://g-service.shop.svc.k8s:8443',
    })
  })

  it('has no children if it is external', async () => {
    const { resource, children, warnings } = await render({ external: { url: 'https://g.example' }, service: {} })
    expect([children, adminUrlOf(blueprintOf(resource), [], settings)]).toEqual([[], { url: 'https://g.example' }])
    expect(warnings).toEqual(['spec.service: has no effect on an external Grafana'])
  })
})

describe('the admin Secret', () => {
  const name = 'g-admin-credentials'

  it('is made once, and follows the config', async () => {
    const first = await render()
    const data = decodeData(first.child(name).data)
    expect(data).toEqual({
      GF_SECURITY_ADMIN_USER: 'admin',
      GF_SECURITY_ADMIN_PASSWORD: expect.stringMatching(/^.{22}$/),
    })
    const later = await render({ config: { security: { admin_user: 'root\n' } } }, { live: first.children })
    expect(decodeData(later.child(name).data)).toEqual({ ...data, GF_SECURITY_ADMIN_USER: 'root' })
  })

  it("is left alone if it is the user's", async () => {
    const data = encodeData({ GF_SECURITY_ADMIN_USER: 'me', GF_SECURITY_ADMIN_PASSWORD: 'mine' })
    const { child, container } = await render({}, { live: [make(Secret, { name }, { data })] })
    expect([child(name), container.env.at(-1).valueFrom.secretKeyRef.name]).toEqual([undefined, name])
  })

  it('can be switched off', async () => {
    const { child, container } = await render({ disableDefaultAdminSecret: true })
    expect([child(name), container.env.length]).toEqual([undefined, 3])
  })
})

describe('overrides', () => {
  it('need no containers and no selector', async () => {
    const { pod } = await render(withPod({ nodeSelector: { disk: 'ssd' } }))
    expect(pod).toMatchObject({ nodeSelector: { disk: 'ssd' }, containers: [{ name: 'grafana' }] })
  })

  it.each([
    [withContainer({ imagePulPolicy: 'Never' }), 'InvalidSpec', 'containers[0].imagePulPolicy: unknown field'],
    [{ httpRoute: { spec: { hostname: [] } } }, 'InvalidSpec', 'Did you mean "hostnames"'],
    [withPod({ containers: [{ name: 'grafna' }] }), 'InvalidDeploymentOverride', 'grafna has no image'],
    [withContainer({ volumeMounts: [{ name: 'v', mountPath: '/v' }] }), 'InvalidDeploymentOverride', 'mounts v'],
    [{ deployment: { spec: { selector: { matchLabels: { a: 'b' } } } } }, 'InvalidDeploymentOverride', 'selector'],
    [
      { service: { spec: { ports: [{ name: 'grafana', port: 80 }] } } },
      'InvalidServiceOverride',
      'port 80 needs a name',
    ],
    [{ persistentVolumeClaim: {} }, 'InvalidPersistentVolumeClaimOverride', 'needs a size'],
    [{ config: { server: { http_port: '70000' } } }, 'InvalidSpec', 'from 1 to 65535'],
  ])('are refused by name: %j', async (spec, reason, message) => {
    await expect(render(spec)).rejects.toMatchObject({ reason, message: expect.stringContaining(message) })
  })

  it('keep the pull secret that OpenShift adds to the account', async () => {
    const spec = { serviceAccount: { imagePullSecrets: [{ name: 'mine' }] } }
    const live = {
      ...(await render(spec)).child('g-sa'),
      imagePullSecrets: [{ name: 'old' }, { name: 'g-sa-dockercfg-x' }],
    }
    expect((await render(spec, { live: [live] })).child('g-sa').imagePullSecrets).toEqual([
      { name: 'mine' },
      { name: 'g-sa-dockercfg-x' },
    ])
  })
})

describe('checksum/secrets', () => {
  const spec = withContainer({ envFrom: [{ secretRef: { name: 's' } }, { configMapRef: { name: 'c' } }] })
  const secret = (value, metadata) =>
    make(Secret, { name: 's', uid: '1', ...metadata }, { data: encodeData({ value }) })
  const checksum = ({ deployment }) => deployment.spec.template.metadata.annotations['checksum/secrets']

  it('follows data, and nothing else', async () => {
    const [first, relabelled, changed, added] = await Promise.all(
      [
        [secret('a')],
        [secret('a', { labels: { a: 'b' }, resourceVersion: '9' })],
        [secret('b')],
        [secret('a'), make(ConfigMap, { name: 'c' }, {})],
      ].map(async (live) => checksum(await render(spec, { live }))),
    )
    expect([relabelled, new Set([first, changed, added]).size]).toEqual([first, 3])
  })

  it("keeps another operator's value until the data changes", async () => {
    const { deployment } = await render(spec, { live: [secret('a')] })
    deployment.metadata.annotations = undefined
    deployment.spec.template.metadata.annotations = { 'checksum/secrets': 'theirs' }
    const adopted = await render(spec, { live: [secret('a'), deployment] })
    const next = await render(spec, { live: [secret('a'), adopted.deployment] })
    expect([checksum(adopted), checksum(next)]).toEqual(['theirs', 'theirs'])
    expect(checksum(await render(spec, { live: [secret('b'), next.deployment] }))).toMatch(/^[\da-f]{64}$/)
  })

  it('is settled from the first reconcile when it names the admin Secret', async () => {
    const own = withContainer({ envFrom: [{ secretRef: { name: 'g-admin-credentials' } }] })
    const first = await render(own)
    const live = first.children.map((child) => ({ ...child, metadata: { ...child.metadata, uid: 'new' } }))
    expect(checksum(await render(own, { live }))).toBe(checksum(first))
  })
})

describe('the claim', () => {
  const claim = (storage, more) => ({
    persistentVolumeClaim: { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } }, ...more } },
  })
  const change = async (from, to, metadata) => {
    const live = (await render(from)).child('g-pvc')
    const { child, warnings } = await render(to, { live: [{ ...live, metadata: { ...live.metadata, ...metadata } }] })
    return { spec: child('g-pvc')?.spec, warnings }
  }

  it('grows, and does not shrink', async () => {
    expect(await change(claim('1Gi'), claim('2Gi'))).toEqual({ ...claim('2Gi').persistentVolumeClaim, warnings: [] })
    expect(await change(claim('1Gi'), claim('900Mi'))).toEqual({
      ...claim('1Gi').persistentVolumeClaim,
      warnings: [expect.stringContaining('keeps its 1Gi')],
    })
  })

  it('keeps a field that cannot change, and says so', async () => {
    const fast = claim('1Gi', { storageClassName: 'fast' })
    expect(await change(fast, claim('1Gi', { storageClassName: 'slow' }))).toEqual({
      ...fast.persistentVolumeClaim,
      warnings: [expect.stringContaining('keeps storageClassName "fast"')],
    })
    const managedFields = [
      { manager: 'keelson', operation: 'Apply', fieldsV1: { 'f:spec': { 'f:storageClassName': {} } } },
    ]
    expect(await change(fast, claim('1Gi'), { managedFields })).toEqual({ ...fast.persistentVolumeClaim, warnings: [] })
  })

  it("is left alone if it is somebody else's", async () => {
    expect(await change(claim('1Gi'), claim('2Gi'), { ownerReferences: [], labels: {} })).toEqual({
      warnings: [expect.stringContaining('made by somebody else')],
    })
  })
})

describe('ingresses', () => {
  const urlOf = async (spec, live = {}, cluster = { absent: [] }) => {
    const { resource, children } = await render({ ...spec, client: { preferIngress: true } }, cluster)
    const seen = children.map((child) => ({ ...child, ...live }))
    return adminUrlOf(blueprintOf(resource), seen, settings)
  }
  const balanced = (...ingress) => ({ status: { loadBalancer: { ingress } } })
  const hosted = (host, tls = []) => ({ ingress: { spec: { rules: [{ host }], tls } } })
  const httpRoute = (parent) => ({
    httpRoute: { spec: { hostnames: ['*.a', 'g.a'], parentRefs: [{ name: 'p', ...parent }] } },
  })

  it('are a Route once the cluster has that kind, and the Ingress stays', async () => {
    const spec = { route: { spec: {} }, ingress: {} }
    const before = await render(spec)
    expect([before.child('g-route'), before.warnings]).toEqual([undefined, [expect.stringContaining('has no Route')]])
    const after = await render(spec, { live: before.children, absent: [] })
    expect(after.child('g-route').spec).toMatchObject({ to: { name: 'g-service' }, port: { targetPort: 3000 } })
    expect(after.kept).toMatchObject([before.child('g-ingress')])
  })

  it.each([
    [hosted('g.a'), balanced({ ip: '192.0.2.1' }), 'http://g.a'],
    [hosted('g.a', [{ hosts: ['*.a'] }]), balanced({ ip: '192.0.2.1' }), 'https://g.a'],
    [{ ingress: {} }, balanced({ ip: '192.0.2.1' }, { hostname: 'lb.a' }), 'http://lb.a'],
    [{ ingress: {} }, balanced({ ip: '2001:db8::1' }), 'http://[2001:db8::1]'],
    [{ route: { spec: { host: 'g.a' } } }, {}, 'https://g.a'],
    [{ route: { spec: { subdomain: 'g' } } }, { status: { ingress: [{ host: 'g.apps' }] } }, 'https://g.apps'],
    [httpRoute(), {}, 'https://g.a'],
    [httpRoute({ port: 80 }), {}, 'http://g.a'],
    [{ ...httpRoute(), config: { server: { root_url: 'http://g.a:8080/' } } }, {}, 'http://g.a:8080'],
    [{}, {}, 'http://g-service.shop.svc:3000'],
  ])('give the admin URL: %j %j', async (spec, live, url) => {
    expect(await urlOf(spec, live)).toEqual({ url })
  })

  it.each([
    [hosted('g.a'), 'the Ingress g-ingress to get a load balancer'],
    [{ route: { spec: {} } }, 'the Route g-route to exist'],
    [{ httpRoute: {} }, 'the HTTPRoute g-httproute to be given a hostname without a wildcard'],
  ])('are waited for: %j', async (spec, waitingFor) => {
    expect(await urlOf(spec, {}, {})).toEqual({ waitingFor })
  })
})

describe('plugins', () => {
  it('are installed in the highest version that is asked for', async () => {
    const list = (...entries) => entries.map((entry) => ({ name: entry[0], version: entry.slice(2) }))
    const plugins = {
      one: list('b 1.9.0', 'a 2.0.0', 'c 1.0.0'),
      two: list('b 1.10.0', 'a latest', 'c 1.0.0-rc.1'),
      no: [],
    }
    const { container, child } = await render({}, { plugins })
    expect(env(container, 'GF_INSTALL_PLUGINS')).toBe('a,b 1.10.0,c 1.0.0')
    const lists = decodeData(child('g-plugins').binaryData)
    expect([Object.keys(lists), JSON.parse(lists.one)]).toEqual([['one', 'two'], list('a 2.0.0', 'b 1.9.0', 'c 1.0.0')])
  })

  it('are listed under a key that a ConfigMap takes', () => {
    const name = 'n'.repeat(64)
    expect(pluginKey('dashboard', { namespace: 'a', name: 'b' })).toBe('dashboard_a_b')
    expect(pluginKey('datasource', { namespace: 'a', name })).toBe(`datasource_a_${name.slice(1)}-${sha256(name)}`)
  })
})

describe('G11: a claim', () => {
  const persistentVolumeClaim = {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  }
  const data = ({ pod }) => pod.volumes.find(({ name }) => name === 'grafana-data')

  it("holds Grafana's data, for one pod at a time", async () => {
    const first = await render({ persistentVolumeClaim })
    expect(data(first)).toEqual({ name: 'grafana-data', persistentVolumeClaim: { claimName: 'g-pvc' } })
    expect([first.pod.securityContext.fsGroup, first.deployment.spec.strategy.rollingUpdate.maxSurge]).toEqual([
      10_001, 0,
    ])
    expect((await render({ persistentVolumeClaim }, { live: first.children })).deployment).toEqual(first.deployment)
  })

  it('is left to an override that mounts it or names that volume', async () => {
    for (const volume of [
      { name: 'grafana-data', emptyDir: {} },
      { name: 'other', persistentVolumeClaim: { claimName: 'g-pvc' } },
    ])
      expect(data(await render({ persistentVolumeClaim, ...withPod({ volumes: [volume] }) })).emptyDir).toEqual({})
  })

  it('is not mounted in a pod that has run without it, until that restarts anyway', async () => {
    const before = await render({})
    const claim = (await render({ persistentVolumeClaim })).child('g-pvc')
    const upgraded = await render({ persistentVolumeClaim }, { live: [...before.children, claim] })
    const again = await render({ persistentVolumeClaim }, { live: upgraded.children })
    expect([again.deployment.spec, again.warnings]).toEqual([
      before.deployment.spec,
      [expect.stringContaining('at the next change')],
    ])
    const edited = await render({ persistentVolumeClaim, version: '13.2.0' }, { live: again.children })
    expect(data(edited).persistentVolumeClaim).toBeDefined()
  })
})

it('G13: switches off the update of bundled plugins from version 13, and restarts nothing for it', async () => {
  const ini = ({ child }) => child('g-ini').data['grafana.ini']
  const [current, older] = [await render({}), await render({ version: '12.4.0' })]
  const setting = '[plugins]\npreinstall_auto_update = false\n\n'
  expect([ini(current).includes(setting), ini(older).includes(setting)]).toEqual([true, false])
  expect(env(current.container, 'CONFIG_HASH')).toBe(sha256(ini(current).replace(setting, '')))
})

it('G21: refuses the alerting that Grafana 11 has removed', async () => {
  const config = { alerting: { enabled: 'true' } }
  await expect(render({ config })).rejects.toThrow(
    'spec.config.alerting.enabled: keeps Grafana 11 and later from starting',
  )
  expect((await render({ config, version: 'grafana/grafana:10.4.2' })).warnings).toEqual([])
})

it('warns of an Ingress that leads nowhere', async () => {
  const { warnings } = await render({ ingress: { spec: { rules: [{ host: 'g.test' }] } } })
  expect(warnings).toEqual([
    'spec.ingress: its rule for g.test has no backend. Grafana is at the Service g-service, port 3000',
  ])
})
