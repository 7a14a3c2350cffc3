import type { Findings } from 'keelson'
import { dig, isRecord, type Json, type JsonObject, plain } from 'keelson/kube'

const ALWAYS_NON_ROOT = ['dapr_operator', 'dapr_placement', 'dapr_sentry', 'dapr_dashboard', 'dapr_sidecar_injector']

/** OpenShift gives each namespace its own groups, and by default refuses a pod that asks for the chart's. */
const FIXED_GROUPS = [
  ['dapr_placement', 'fsGroup'],
  ['dapr_scheduler', 'securityContext', 'fsGroup'],
]

/** The user's values, with the adjustments that the Go operator makes, and one for OpenShift. */
export function helmValues(
  given: unknown,
  onOpenShift: boolean,
  warn: Findings['warn'],
  registry?: string,
): JsonObject {
  const values = plain(given ?? {}) as JsonObject
  const setDefault = (path: string[], value: Json): void => {
    if (dig(values, ...path) === undefined) set(values, path, value)
  }
  if (dig(values, 'dapr_sidecar_injector', 'image', 'name') !== undefined)
    setDefault(['dapr_sidecar_injector', 'sidecarImagePullPolicy'], 'Always')
  for (const path of ALWAYS_NON_ROOT.map((component) => [component, 'runAsNonRoot'])) {
    if (String(dig(values, ...path) ?? true) !== 'true') warn(['spec', 'values', ...path], 'is always set to true')
    set(values, path, true)
  }
  if (registry) setDefault(['global', 'registry'], registry)
  // The chart prints the value bare, so empty text leaves the field unset.
  if (onOpenShift) for (const path of FIXED_GROUPS) setDefault(path, '')
  return values
}

/** What is not a map where one belongs is left for Helm to complain of. */
function set(values: unknown, [key = '', ...rest]: string[], value: Json): void {
  if (!isRecord(values)) return
  if (rest.length === 0) {
    values[key] = value
    return
  }
  values[key] ??= {}
  set(values[key], rest, value)
}

/** Whether the user has given Sentry its certificates, in place of those that it makes itself. */
export function givesTrustBundle(values: JsonObject): boolean {
  return Boolean(dig(values, 'dapr_sentry', 'tls', 'root', 'certPEM'))
}
