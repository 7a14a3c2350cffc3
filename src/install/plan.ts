import type { KubeObject } from '../kube/objects.ts'
import type { Operator } from '../runtime/controller/operator.ts'
import type { Installation } from '../runtime/scope.ts'
import type { Values } from './values.ts'

export interface Placement extends Installation {
  /** Where its pods run. */
  namespace: string
  /** Default: the installation's name. */
  serviceAccount?: string
}

export interface Shipped {
  name: string
  operators: Operator[]
  /** Monitors, alerts and GrafanaDashboards: under `all`, or the name of the operator that they are for. */
  monitoring?: Record<string, KubeObject[]>
}

/** One installation of a program. */
export interface Plan {
  program: Shipped
  name: string
  namespace: string
  image: string
  /** Its `operators` are named, and never left to the default. */
  values: Values
  /** The text of each operator's config file, by the operator's name. */
  configFiles: Record<string, string | undefined>
}
