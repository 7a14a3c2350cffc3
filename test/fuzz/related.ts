/** Resources in which fields that refer to each other grow together, or a text grows that has to stay valid. */
import { JOB, scraping } from '../support/allocators.ts'
import { config, FULL_SPEC } from '../support/collectors.ts'
import { STATIC_TENANTS } from '../support/stacks.ts'
import { BASES } from './samples.ts'

const list = (count, item) => Array.from({ length: count }, (_, index) => item(index))
const map = (count, prefix, value) => Object.fromEntries(list(count, (index) => [prefix + index, value(index)]))

/** @param fields laid over the spec of the kind's first sample */
function growing(kind, what, fields) {
  const base = BASES.find((one) => one.kind === kind)
  return {
    name: `${kind} with ${what}`,
    make: (count) => ({ ...base, spec: { ...base.spec, ...fields(count, base.spec) } }),
  }
}

const collector = (what, fields) => growing('OpenTelemetryCollector', what, fields)
const components = (what, parts) => collector(what, (count) => ({ ...FULL_SPEC, config: config(parts(count)) }))
const listening = (index) => ({ endpoint: `0.0.0.0:${1024 + index}` })
const rules = (what, rule) =>
  growing('AlertingRule', what, (count) => ({ groups: [{ name: 'a', rules: [{ alert: 'A', ...rule(count) }] }] }))
const rate = (selector = 'a="b"', stages = '') => `rate({${selector}} ${stages} [1m])`

const [TENANT] = STATIC_TENANTS.authentication
const { roles, roleBindings } = STATIC_TENANTS.authorization

export const RELATED = [
  components('receivers', (count) => ({ receivers: map(count, 'zipkin/', listening) })),
  components('receivers on one port', (count) => ({ receivers: map(count, 'zipkin/', () => ({})) })),
  components('exporters', (count) => ({ exporters: map(count, 'prometheus/', listening) })),
  components('extensions', (count) => ({ extensions: map(count, 'health_check/', listening) })),
  components('processors that need permissions', (count) => ({ processors: map(count, 'k8sattributes/', () => ({})) })),
  components('watched objects', (count) => ({
    receivers: { k8sobjects: { objects: list(count, (index) => ({ name: `kind${index}`, mode: 'watch' })) } },
  })),
  components('variables', (count) => ({
    exporters: map(count, 'otlp/', (index) => ({ endpoint: `\${env:V${index}}` })),
  })),
  collector('pipelines', (count) => {
    const pipelines = map(count, 'traces/', (index) => ({ receivers: [`zipkin/${index}`], exporters: ['debug'] }))
    return { config: { ...config({ receivers: map(count, 'zipkin/', listening) }), service: { pipelines } } }
  }),
  collector('receivers and ports', (count) => ({
    config: config({ receivers: map(count, 'zipkin/', listening) }),
    ports: list(count, (index) => ({ name: `p${index}`, port: 30_000 + index })),
  })),
  collector('volumes and mounts', (count) => ({
    volumes: list(count, (index) => ({ name: `v${index}`, configMap: { name: `c${index}` } })),
    volumeMounts: list(count, (index) => ({ name: `v${index}`, mountPath: `/v${index}` })),
  })),
  collector('scrape jobs', (count) =>
    scraping({}, { config: { scrape_configs: list(count, (index) => ({ ...JOB, job_name: `j${index}` })) } }),
  ),

  growing('LokiStack', 'tenants', (count) => ({
    tenants: {
      mode: 'static',
      authentication: list(count, (index) => ({ ...TENANT, tenantName: `t${index}`, tenantId: `t${index}` })),
      authorization: {
        roles: list(count, (index) => ({ ...roles[0], name: `r${index}`, tenants: [`t${index}`] })),
        roleBindings: list(count, (index) => ({ ...roleBindings[0], name: `b${index}`, roles: [`r${index}`] })),
      },
    },
    limits: { tenants: map(count, 't', () => ({ retention: { days: 1 } })) },
  })),
  growing('LokiStack', 'schemas', (count, { storage }) => {
    const day = (index) => new Date(Date.UTC(1900, 0, 1 + index)).toISOString().slice(0, 10)
    return { storage: { ...storage, schemas: list(count, (index) => ({ version: 'v13', effectiveDate: day(index) })) } }
  }),
  rules('terms', (count) => ({ expr: list(count, () => rate()).join(' + ') })),
  rules('matchers', (count) => ({ expr: rate(list(count, (index) => `l${index}="a"`).join()) })),
  rules('stages', (count) => ({ expr: rate(undefined, '|= "a" | json | a > 1 '.repeat(count)) })),
  rules('alternatives', (count) => ({ expr: rate(`a=~"${list(count, (index) => `(?P<g${index}>a)`).join('|')}"`) })),
  rules('actions', (count) => ({
    expr: rate(),
    annotations: { text: list(count, (index) => `{{ $v${index} := $value }}{{ $v${index} }}`).join('\n') },
  })),

  growing('GrafanaDashboard', 'inputs', (count) => ({
    json: JSON.stringify({ title: 'A', panels: list(count, (index) => ({ datasource: `\${DS_${index}}` })) }),
    datasources: list(count, (index) => ({ inputName: `DS_${index}`, datasourceName: 'a' })),
  })),
  growing('GrafanaDashboard', 'plugins', (count) => ({
    plugins: list(count, (index) => ({ name: `p${index}`, version: '1.0.0' })),
  })),
  growing('GrafanaDatasource', 'values from a Secret', (count, { datasource }) => ({
    datasource: { ...datasource, secureJsonData: map(count, 'k', () => '${bucketnames}') },
    valuesFrom: list(count, (index) => ({
      targetPath: `secureJsonData.k${index}`,
      valueFrom: { secretKeyRef: { name: 'bucket', key: 'bucketnames' } },
    })),
  })),
  growing('Grafana', 'containers, variables and volumes', (count) => {
    const env = list(count, (index) => ({ name: `V${index}`, value: 'a' }))
    const containers = [{ name: 'grafana', env }, ...list(count, (index) => ({ name: `c${index}`, image: 'a' }))]
    const volumes = list(count, (index) => ({ name: `v${index}`, emptyDir: {} }))
    return { deployment: { spec: { template: { spec: { containers, volumes } } } } }
  }),
]
