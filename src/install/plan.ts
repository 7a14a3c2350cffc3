import type { Operator } from '../runtime/controller/operator.ts'
import type { Installation } from '../runtime/scope.ts'

export interface Placement extends Installation {
  /** Where its pods run. */
  namespace: string
}

/** All that may be chosen about one installation. The chart's values say the same. */
export interface Plan extends Placement {
  program: { name: string }
  image: string
  imagePullSecrets?: string[]
  replicas: number
  operators: Operator[]
  /** In place of `namespaces`. Selectors stay as they were written, since the Grafana operator's Lease is named for them. */
  namespaceSelector?: string
  /** The text of each operator's config file, by the operator's name. */
  configFiles: Record<string, string | undefined>
  /** For `keelson run`, after those that follow from the rest. */
  runFlags: string[]
}
