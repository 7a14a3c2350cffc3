/** What others in the cluster have to know of a Grafana. */
import type { StringMap } from 'keelson/kube'
import { blueprintOf } from '../instance/blueprint.ts'
import type { Grafana } from './grafana.ts'

export interface GrafanaAccess {
  /** Undefined for an external Grafana. */
  podLabels?: StringMap
  /** Undefined where Keelson makes none. */
  adminSecret?: string
}

export function grafanaAccess(grafana: Grafana): GrafanaAccess {
  const { spec, names, selector } = blueprintOf(grafana)
  if (spec.external) return {}
  return { podLabels: selector, adminSecret: spec.disableDefaultAdminSecret ? undefined : names.adminSecret }
}
