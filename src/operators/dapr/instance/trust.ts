/**
 * Dapr's pods write into objects of the chart: Sentry its root certificate, the others their `caBundle`s. An apply keeps
 * a field that it leaves out, unless it set that field before. So theirs are left out, and ours are never dropped.
 */

import { withPolicy } from 'keelson'
import { ownsField } from 'keelson/advanced'
import {
  ConfigMap,
  CustomResourceDefinition,
  decodeData,
  isKind,
  isRecord,
  type KubeObject,
  type Path,
  Secret,
  valueAt,
} from 'keelson/kube'

export const TRUST_BUNDLE = 'dapr-trust-bundle'

const CONVERSION_CLIENT = ['spec', 'conversion', 'webhook', 'clientConfig']

export function isTrustBundle(object: KubeObject): boolean {
  return object.metadata.name === TRUST_BUNDLE && (isKind(Secret, object) || isKind(ConfigMap, object))
}

/**
 * Sentry mints a new root if a key is missing, and every sidecar then stops trusting the others.
 *
 * @param given whether the rendered data is the user's, and not what the chart looked up some time ago
 */
export function keepTrustBundle(rendered: KubeObject, live: KubeObject | undefined, given: boolean): KubeObject {
  const [wanted, present] = [dataOf(rendered), dataOf(live)]
  const entries = Object.keys({ ...wanted, ...present }).flatMap((key) => {
    if (wanted[key] && (given || !present[key])) return [[key, wanted[key]]]
    return live && ownsField(live, ['data', key]) ? [[key, present[key]]] : []
  })
  const data = entries.length > 0 ? Object.fromEntries(entries) : undefined
  // One that is there already, with whatever labels, is the root that the sidecars trust.
  return withPolicy({ ...rendered, data }, { generated: true, adopt: true })
}

/** Sentry also mints a new root if the ConfigMap lacks the public half, as a new one would beside an existing Secret. */
export function withRootOf(secret: KubeObject | undefined, configMap: KubeObject): KubeObject {
  const root = dataOf(secret)['ca.crt']
  if (typeof root !== 'string') return configMap
  return { ...configMap, data: { ...decodeData({ 'ca.crt': root }), ...dataOf(configMap) } } as KubeObject
}

function dataOf(object: KubeObject | undefined): Record<string, unknown> {
  const data = valueAt(object, ['data'])
  return isRecord(data) ? data : {}
}

export function caBundlePaths(object: KubeObject): Path[] {
  if (isKind(CustomResourceDefinition, object)) return [[...CONVERSION_CLIENT, 'caBundle']]
  const webhooks = object.kind.endsWith('WebhookConfiguration') ? valueAt(object, ['webhooks']) : undefined
  return Array.isArray(webhooks) ? webhooks.map((_, index) => ['webhooks', index, 'clientConfig', 'caBundle']) : []
}

export function keepCaBundles(rendered: KubeObject, live: KubeObject | undefined): KubeObject {
  const object = structuredClone(rendered)
  for (const path of caBundlePaths(object)) {
    const client = valueAt(object, path.slice(0, -1))
    const livePath = live && caBundlePaths(live).find((other) => webhookAt(live, other) === webhookAt(object, path))
    const present = livePath && valueAt(live, livePath)
    if (!isRecord(client)) continue
    const isOurs = live && livePath && ownsField(live, livePath)
    client.caBundle = present && !isOurs ? undefined : client.caBundle || present
  }
  return object
}

/** Webhooks are matched by name, since the live list may be in another order. */
function webhookAt(object: KubeObject, path: Path): unknown {
  return valueAt(object, [...path.slice(0, 2), 'name'])
}

/** A chart cannot template its CRDs, so it leaves a placeholder, which Dapr's operator pod replaces only when it starts. */
export function withConversionIn(crd: KubeObject, namespace: string): KubeObject {
  const object = structuredClone(crd)
  const service = valueAt(object, [...CONVERSION_CLIENT, 'service'])
  if (isRecord(service) && service.namespace === 'replaceme') service.namespace = namespace
  return object
}
