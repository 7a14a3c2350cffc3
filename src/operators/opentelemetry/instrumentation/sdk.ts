import type { StringMap } from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'
import type { InstrumentationSpec } from '../api/instrumentation.ts'
import { ATTRIBUTES, formatAttributes, NODE_NAME, POD_NAME, POD_UID, referenceTo } from '../injection/attributes.ts'
import type { Identity } from './identity.ts'
import type { Variables } from './variables.ts'

const SAMPLER = 'OTEL_TRACES_SAMPLER'
const SAMPLER_ARGUMENT = 'OTEL_TRACES_SAMPLER_ARG'

/** The variables that every SDK reads. */
export function configureSdk(
  variables: Variables,
  { exporter, resource, propagators, sampler }: InstrumentationSpec,
  identity: Identity,
  tls: IEnvVar[],
): void {
  const set = (name: string, value?: string): void => {
    if (value?.trim()) variables.add({ name, value: value.trim() })
  }
  const attributes = { ...identity.attributes }
  const fillFrom = (key: string, source: IEnvVar): void => {
    if (attributes[key]) return
    variables.add(source)
    attributes[key] = referenceTo(source)
  }
  set('OTEL_SERVICE_NAME', identity.serviceName)
  set('OTEL_EXPORTER_OTLP_ENDPOINT', exporter?.endpoint)
  variables.add(...tls)
  if (!variables.entry(POD_NAME.name)) variables.putLast(POD_NAME)
  if (resource?.addK8sUIDAttributes) fillFrom('k8s.pod.uid', POD_UID)
  fillFrom('k8s.node.name', NODE_NAME)
  set('OTEL_PROPAGATORS', propagators?.join(','))
  // An argument means something only to the sampler that it was written for.
  if (sampler?.type && !variables.has(SAMPLER) && !variables.has(SAMPLER_ARGUMENT)) {
    set(SAMPLER, sampler.type)
    set(SAMPLER_ARGUMENT, sampler.argument)
  }
  if (!variables.entry(ATTRIBUTES)?.valueFrom)
    variables.putLast({ name: ATTRIBUTES, value: withOwnAttributes(variables, attributes) })
}

function withOwnAttributes(variables: Variables, attributes: StringMap): string {
  const entry = variables.entry(ATTRIBUTES)
  // The keys in envFrom are not ours to see. They go last, since of two equal keys an SDK takes the later.
  if (!entry && variables.has(ATTRIBUTES)) return `${formatAttributes(attributes)},${referenceTo({ name: ATTRIBUTES })}`
  const own = entry?.value?.trim().replace(/,$/, '') ?? ''
  const taken = new Set(own.split(',').map((pair) => pair.split('=')[0]?.trim()))
  const missing = Object.entries(attributes).filter(([key]) => !taken.has(key))
  return [own, formatAttributes(Object.fromEntries(missing))].filter(Boolean).join(',')
}
