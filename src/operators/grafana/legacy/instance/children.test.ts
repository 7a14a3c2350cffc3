import { describe, expect, it } from 'vitest'
import { renderIn } from '../../../../../test/support/render-grafana.ts'
import { make, Secret } from '../../../../kube/kinds.ts'
import { parseYaml } from '../../../../kube/yaml.ts'
import { adminUrlOf } from '../../instance/admin-url.ts'
import { LegacyDataSource } from '../api/content.ts'
import { LegacyGrafana } from '../api/grafana.ts'
import { legacyBlueprint, legacyChildren } from './children.ts'
import { choosePlugins } from './plugins.ts'

function render(spec = {}, { plugins = [], ...cluster } = {}) {
  const hooks = {
    for: LegacyGrafana,
    reads: [Secret, LegacyDataSource],
    render: (grafana, context) => legacyChildren(grafana, plugins, {}, context),
  }
  return renderIn(hooks, make(LegacyGrafana, { name: 'old', namespace: 'shop', uid: 'owner' }, { spec }), cluster)
}

const dataSource = (name, ...datasources) =>
  make(LegacyDataSource, { name, namespace: 'shop' }, { spec: { datasources } })

it('has the fixed names and selector', async () => {
  const storage = { accessModes: ['ReadWriteOnce'], size: '1Gi' }
  const spec = { ingress: { enabled: true }, dataStorage: storage, deployment: { labels: { app: 'mine', a: 'b' } } }
  const { children, deployment, pod } = await render(spec)
  expect(children.map(({ metadata }) => metadata.name.replace('grafana-', '')).join(' ')).toBe(
    'admin-credentials config datasources pvc serviceaccount service alert ingress deployment',
  )
  expect(deployment.spec.selector).toEqual({ matchLabels: { app: 'grafana' } })
  expect(deployment.spec.template.metadata.labels).toEqual({ app: 'grafana', a: 'b' })
  expect(pod.volumes).toContainEqual({ name: 'grafana-data', persistentVolumeClaim: { claimName: 'grafana-pvc' } })
})

it('has a Route on OpenShift, to the Service of its choice', async () => {
  const ingress = { enabled: true, targetPort: 'https', termination: 'passthrough' }
  const ports = [
    { name: 'https', port: 9091 },
    { name: 'web', port: 3000, nodePort: 30_000 },
  ]
  const { child } = await render({ ingress, service: { name: 'mine', ports } }, { absent: [] })
  expect(child('grafana-route').spec).toEqual({
    to: { kind: 'Service', name: 'mine' },
    port: { targetPort: 'https' },
    tls: { termination: 'passthrough' },
    wildcardPolicy: 'None',
  })
  expect(child('mine').spec.ports).toMatchObject([
    { name: 'web', nodePort: 30_000, targetPort: 'grafana-http' },
    ports[0],
  ])
})

it.each([
  [{ service: { clusterIP: 'None' } }, 'http://grafana-service.shop.svc:3000'],
  [{ ingress: { enabled: true }, client: { preferService: true } }, 'http://grafana-service.shop.svc:3000'],
  [{ ingress: { enabled: true } }, 'http://[2001:db8::1]'],
  [{ ingress: { enabled: true, hostname: 'g.example' } }, 'http://g.example'],
  [{ ingress: { enabled: true, hostname: 'g.example', tlsEnabled: true } }, 'https://g.example'],
])('is reached at the right URL: %j', async (spec, url) => {
  const { resource, children } = await render(spec)
  const live = children.map((child) => ({ ...child, status: { loadBalancer: { ingress: [{ ip: '2001:db8::1' }] } } }))
  expect(adminUrlOf(legacyBlueprint(resource, false), live, {})).toEqual({ url })
})

it.each([
  [undefined, 5],
  [-1, 5],
  [0, 0],
  [30, 30],
])('takes the timeout %s as %s', (timeout, seconds) => {
  expect(legacyBlueprint({ spec: { client: { timeout } } }, false).spec.client.timeout).toBe(seconds)
})

describe('an adopted instance', () => {
  const plugins = ['a', 'b'].map((name) => ({ name, version: '1.0.0' }))

  async function running() {
    const { deployment, container, pod, child } = await render({}, { plugins })
    deployment.metadata.annotations = undefined
    container.image = 'docker.io/grafana/grafana:7.5.17'
    for (const variable of container.env.slice(0, 3)) variable.value = 'theirs'
    pod.initContainers[0].env[0].value = 'b:1.0.0,a:1.0.0'
    return [deployment, child('grafana-admin-credentials')]
  }

  it('keeps its pod until something changes, and its image then too', async () => {
    const live = await running()
    const adopted = await render({}, { live, plugins })
    expect(adopted.deployment.spec.template).toEqual(live[0].spec.template)
    const { container } = await render({ config: { log: { level: 'debug' } } }, { live: adopted.children, plugins })
    expect([container.image, container.env[0].value.length]).toEqual(['docker.io/grafana/grafana:7.5.17', 64])
  })

  it('keeps its image when the Deployment is deleted, but follows baseImage', async () => {
    const live = [(await render({}, { live: await running() })).child('grafana-config')]
    expect((await render({}, { live })).container.image).toBe('docker.io/grafana/grafana:7.5.17')
    expect((await render({ baseImage: 'grafana' }, { live })).container.image).toBe('grafana')
  })
})

describe('datasources', () => {
  const entry = { name: 'P', type: 'prometheus', isDefault: true }

  it('are provisioning files, in which variables stay, and restart Grafana', async () => {
    const before = await render()
    const custom = {
      ...entry,
      jsonData: { a: 1 },
      customJsonData: { on: 'no' },
      secureJsonData: { password: '$PASSWORD' },
    }
    const { child, container } = await render({}, { live: [...before.children, dataSource('p', custom)] })
    expect(parseYaml(child('grafana-datasources').data['shop_p.yaml'])).toEqual({
      apiVersion: 1,
      datasources: [{ ...entry, jsonData: { on: 'no' }, secureJsonData: { password: '$PASSWORD' } }],
    })
    expect(container.env[1].value).not.toBe(before.container.env[1].value)
  })

  it('keep their file through a mistake, and never hold two defaults', async () => {
    const { children, child } = await render({}, { live: [dataSource('a', entry), dataSource('b', entry)] })
    const { data } = child('grafana-datasources')
    expect(Object.keys(data)).toEqual(['shop_a.yaml'])
    const broken = [...children, dataSource('a', { name: 'P' })]
    expect((await render({}, { live: broken })).child('grafana-datasources').data).toEqual(data)
    const replaced = await render({}, { live: [...broken, dataSource('b', entry)] })
    expect(Object.keys(replaced.child('grafana-datasources').data)).toEqual(['shop_b.yaml'])
  })
})

it('leaves out plugins that would break the installer, or that failed before', () => {
  const [good, old, odd, missing] = ['a 2.0.0', 'a 1.0.0', 'b,c 1', 'd 1.0.0'].map((text) => {
    const [name, version] = text.split(' ')
    return { name, version }
  })
  expect(choosePlugins([missing, old, odd, good, odd], [missing])).toEqual({
    installedPlugins: [good],
    failedPlugins: [odd, missing],
  })
})
