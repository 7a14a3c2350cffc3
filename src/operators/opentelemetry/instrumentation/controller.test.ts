import { describe, expect, it } from 'vitest'
import { renderOffline } from '../../../inspect/offline.ts'
import { formatProblem } from '../../../runtime/controller/problems.ts'
import { instrumentation } from '../injection/pods.fixture.ts'
import { settingsSchema } from '../settings.ts'
import { instrumentationController } from './controller.ts'

const controllerWith = (settings = {}) => instrumentationController(settingsSchema.parse(settings))

async function check(spec) {
  const resource = instrumentation({ sampler: { type: 'always_on' }, ...spec })
  const { mistakes, warnings } = await renderOffline(controllerWith(), resource)
  return { mistakes: mistakes.map(formatProblem), warnings: warnings.map(formatProblem) }
}

it('defaults each half of the resources by itself', () => {
  const spec = { java: { image: '', resources: { limits: { cpu: 1 } } }, nginx: { image: 'own:1', configFile: '' } }
  expect(controllerWith({ autoInstrumentationJavaImage: 'java:9' }).defaults(instrumentation(spec))).toMatchObject({
    java: { image: 'java:9', resources: { limits: { cpu: 1 }, requests: { cpu: '50m', memory: '64Mi' } } },
    nginx: { image: 'own:1', configFile: '/etc/nginx/nginx.conf', resourceRequirements: { requests: { cpu: '1m' } } },
  })
})

const jaeger = (argument) => ({ sampler: { type: 'jaeger_remote', argument } })
const CLAIM = { spec: { accessModes: ['ReadWriteOnce'] } }

it.each([
  {},
  { sampler: { type: 'traceidratio', argument: '1e-3\n' } },
  jaeger('endpoint=http://j, pollingIntervalMs=5'),
])('accepts %j', async (spec) => expect(await check(spec)).toEqual({ mistakes: [], warnings: [] }))

it.each([
  ['spec.sampler.argument: must be a number', { sampler: { type: 'parentbased_traceidratio', argument: '0x1' } }],
  ['must be key=value pairs', jaeger('endpoint')],
  ['endpoint must not be empty', jaeger('endpoint=')],
  ['pollingIntervalMs must be a whole number', jaeger('pollingIntervalMs=5s')],
  ['initialSamplingRate must be a number from 0 to 1', jaeger('initialSamplingRate=1.5')],
  ['together with volumeClaimTemplate', { python: { volumeLimitSize: '1Gi', volumeClaimTemplate: CLAIM } }],
  ['must be a quantity', { python: { volumeLimitSize: 'big' } }],
  ['spec.imagePullPolicy: must be one of', { imagePullPolicy: 'always' }],
  ['spec.nginx.configFile: may hold only', { nginx: { configFile: '/a; b' } }],
  ['spec.nginx.attrs[0].value: must be one line', { nginx: { attrs: [{ name: 'A', value: 'x\ny' }] } }],
  ['spec.java.resourceRequirements: unknown field', { java: { resourceRequirements: {} } }],
])('refuses: %s', async (message, spec) => {
  expect((await check(spec)).mistakes).toEqual([expect.stringContaining(message)])
})

const secure = (tls) => ({ exporter: { endpoint: 'https://c', tls } })

it.each([
  ['spec.sampler.type: is not set', { sampler: {} }],
  ['although the endpoint is https://', secure()],
  ['does not start with https://', { exporter: { tls: {} } }],
  ['needs both cert_file and key_file', secure({ cert_file: '/c' })],
  ['ca_file: is a relative path', secure({ ca_file: 'ca.crt' })],
  ['is deprecated', { java: { volumeLimitSize: '1Gi' } }],
  ['spec.go.volumeClaimTemplate: has no effect', { go: { volumeClaimTemplate: CLAIM } }],
  ['the cpu request, 2, is above the limit', { nodejs: { resourceRequirements: { requests: { cpu: 2 } } } }],
])('warns: %s', async (message, spec) => {
  expect(await check(spec)).toEqual({ mistakes: [], warnings: [expect.stringContaining(message)] })
})

describe('a default image', () => {
  const RECORD = 'instrumentation.opentelemetry.io/default-auto-instrumentation-java-image'
  const NEW = 'registry.test:5000/java:2.9.0'
  const upgrade = (tag, recordedTag, settings = {}) => {
    const controller = controllerWith({ autoInstrumentationJavaImage: NEW, ...settings })
    const [image, recorded] = [tag, recordedTag].map((version) => `registry.test:5000/java:${version}`)
    const resource = instrumentation({ java: { image } }, { annotations: { [RECORD]: recorded } })
    const migrated = { ...resource, spec: controller.migrate(resource) }
    const tags = [migrated.spec.java.image, controller.admission.annotates(migrated)[RECORD]].map(
      (one) => one.split(':')[2],
    )
    return { tags, blocked: controller.status(migrated).upgradeBlockedVersions }
  }

  it('follows the operator', () => expect(upgrade('2.1.0', '2.1.0')).toEqual({ tags: ['2.9.0', '2.9.0'] }))

  it('stays once a user has chosen it', () => expect(upgrade('2.0.5', '2.1.0').tags).toEqual(['2.0.5', '2.9.0']))

  it('waits while its language is off, and is still known as a default', () => {
    expect(upgrade('2.1.0', '2.1.0', { enableJavaInstrumentation: 'false' }).tags).toEqual(['2.1.0', '2.1.0'])
  })

  it('is not moved across a breaking version', () => {
    expect(upgrade('1.33.0', '1.33.0')).toEqual({
      tags: ['1.33.0', '1.33.0'],
      blocked: { java: expect.stringContaining('Set spec.java.image to 2.0.0 or later') },
    })
  })
})
