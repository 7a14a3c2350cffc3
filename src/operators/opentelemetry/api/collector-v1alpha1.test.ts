import fc from 'fast-check'
import { expect, it } from 'vitest'
import { collector, config } from '../../../../test/support/collectors.ts'
import { plain } from '../../../kube/json.ts'
import { parseYaml } from '../../../kube/yaml.ts'
import { convert } from '../../../runtime/api/kind.ts'
import { openApiOf, unknownFields } from '../../../runtime/api/openapi.ts'
import { Collector } from './collector.ts'
import { collectorV1alpha1 } from './collector-v1alpha1.ts'

const OLD = 'opentelemetry.io/v1alpha1'
const toOld = (resource) => plain(convert(Collector, resource, OLD))
const toNew = (resource) => plain(convert(Collector, resource, Collector.apiVersion))
const old = (spec) => ({ ...collector({ config: 'null', ...spec }), apiVersion: OLD })

/** Any value that the schema describes, so that a field added later is covered too. */
function arbitraryFor(schema) {
  if (schema.enum) return fc.constantFrom(...schema.enum)
  if (schema.items) return fc.array(arbitraryFor(schema.items), { minLength: 1, maxLength: 2 })
  if (schema.additionalProperties)
    return fc.dictionary(fc.constantFrom('a', 'b/c'), arbitraryFor(schema.additionalProperties))
  if (schema.type === 'object' && !schema.properties) {
    return fc.constantFrom({}, { matchLabels: { a: 'on' } }, { matchExpressions: [{ key: 'a', operator: 'Exists' }] })
  }
  if (!schema.properties) return { boolean: fc.boolean(), string: fc.string() }[schema.type] ?? fc.nat(9)
  const fields = Object.entries(schema.properties).map(([name, field]) => [name, arbitraryFor(field)])
  return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] })
}

it('loses nothing on the way through v1alpha1, and says nothing there that the server would drop', () => {
  fc.assert(
    fc.property(arbitraryFor(openApiOf(Collector.spec)), (spec) => {
      const resource = plain(collector(spec))
      const converted = toOld(resource)
      expect([...unknownFields(openApiOf(collectorV1alpha1.spec), converted.spec, [])]).toEqual([])
      expect(toNew(converted)).toEqual(resource)
    }),
  )
})

it('moves the fields that were renamed', () => {
  const { spec } = toNew(
    old({
      minReplicas: 2,
      maxReplicas: 9,
      autoscaler: { maxReplicas: 5 },
      serviceName: 'peers',
      updateStrategy: { type: 'OnDelete' },
      observability: { metrics: { DisablePrometheusAnnotations: true } },
      targetAllocator: { prometheusCR: { podMonitorSelector: { team: 'a' } } },
    }),
  )
  expect(spec).toEqual({
    config: { receivers: {}, exporters: {}, service: { pipelines: {} } },
    autoscaler: { minReplicas: 2, maxReplicas: 5 },
    serviceName: 'peers',
    daemonSetUpdateStrategy: { type: 'OnDelete' },
    observability: { metrics: { disablePrometheusAnnotations: true } },
    targetAllocator: {
      prometheusCR: { podMonitorSelector: { matchLabels: { team: 'a' } }, serviceMonitorSelector: {} },
    },
  })
})

it('follows a second edit of a top-level bound', () => {
  const stored = toOld(toNew(old({ maxReplicas: 3 })))
  expect(toNew({ ...stored, spec: { ...stored.spec, maxReplicas: 9 } }).spec.autoscaler).toEqual({ maxReplicas: 9 })
})

it('keeps an edit made in v1alpha1 together with the fields that it cannot see', () => {
  const converted = toOld(collector({ hostPID: true, replicas: 1 }))
  expect(parseYaml(converted.spec.config)).toEqual(config())
  converted.spec.replicas = 4
  expect(toNew(converted)).toEqual(collector({ hostPID: true, replicas: 4 }))
})

it('takes a section with nothing under it as absent, and keeps a null component', () => {
  const { spec } = toNew(old({ config: 'receivers:\n  zipkin:\nprocessors:\nexporters:\nservice:\n' }))
  expect(spec.config).toEqual({ receivers: { zipkin: null }, exporters: {}, service: { pipelines: {} } })
})

it.each([
  ['receivers: [otlp\nexporters: {}', 'spec.config: is not valid YAML: its line 2'],
  ['just words', 'spec.config: must contain a map'],
  ['service: {pipeline: {}}', 'spec.config.service.pipeline: unknown field. Did you mean "pipelines"?'],
])('refuses the config %j instead of emptying it', (text, message) => {
  expect(() => toNew(old({ config: text }))).toThrow(message)
})
