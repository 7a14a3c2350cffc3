import type { OlderVersion } from 'keelson/advanced'
import type * as z from 'zod'

/** v1beta1 has a subset of the fields of v1, under the same names. */
export function v1beta1(spec: z.ZodType, toCurrent: OlderVersion['toCurrent'] = (resource) => resource): OlderVersion {
  return {
    version: 'v1beta1',
    deprecationWarning: 'loki.grafana.com/v1beta1 is no longer served: "keelson migrate" prints this as v1',
    spec,
    toCurrent,
  }
}
