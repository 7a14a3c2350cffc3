/**
 * Kubernetes' strategic merge, for an override that can only add and change. It has no directives and no deletion.
 *
 * The order of merged lists is that of apimachinery's `strategicpatch`, since a pod template in another order is
 * another template, and restarts its pods.
 */
import { dig, isRecord } from './json.ts'

/** How the value at one place merges. Without one, maps merge and lists are replaced. */
export interface Strategy {
  /** The field by which the items of a list are paired. The rest of the strategy is then that of each item. */
  key?: string
  /** Fields that the override lacks are dropped, as a volume's old source is. */
  retainKeys?: boolean
  /** Fields that exclude each other, so that the override's replaces the base's. Kubernetes would keep both, and refuse the result. */
  oneOf?: string[]
  fields?: Record<string, Strategy>
}

const PROBE: Strategy = { oneOf: ['exec', 'grpc', 'httpGet', 'tcpSocket'] }

const CONTAINERS: Strategy = {
  key: 'name',
  fields: {
    env: { key: 'name', oneOf: ['value', 'valueFrom'], fields: { valueFrom: { retainKeys: true } } },
    ports: { key: 'containerPort' },
    volumeMounts: { key: 'mountPath' },
    volumeDevices: { key: 'devicePath' },
    livenessProbe: PROBE,
    readinessProbe: PROBE,
    startupProbe: PROBE,
  },
}

const POD_SPEC: Strategy = {
  fields: {
    containers: CONTAINERS,
    initContainers: CONTAINERS,
    volumes: { key: 'name', retainKeys: true },
    imagePullSecrets: { key: 'name' },
    hostAliases: { key: 'ip' },
    topologySpreadConstraints: { key: 'topologyKey' },
  },
}

/**
 * How `strategicMerge` treats a Deployment's spec.
 *
 * @example strategicMerge(deployment.spec, { replicas: 3 }, DEPLOYMENT_SPEC)
 */
export const DEPLOYMENT_SPEC: Strategy = {
  fields: { strategy: { retainKeys: true }, template: { fields: { spec: POD_SPEC } } },
}

/**
 * How `strategicMerge` treats a Service's spec.
 *
 * @example strategicMerge({ ports: [{ port: 80 }] }, { ports: [{ port: 80, name: 'http' }] }, SERVICE_SPEC)
 */
export const SERVICE_SPEC: Strategy = { fields: { ports: { key: 'port' } } }

/**
 * Merges an override into a base, as Kubernetes would. Empty text and an empty list count as absent where the base has a
 * value, as they do in Go's types.
 *
 * @example
 * const override = { template: { spec: { containers: [{ name: 'app', image: 'app:2' }] } } }
 * strategicMerge(deployment.spec, override, DEPLOYMENT_SPEC)
 */
export function strategicMerge<T>(base: T, override: unknown, strategy: Strategy = {}): T {
  if (override === undefined || override === null) return base
  if (base === undefined) return override as T
  if (Array.isArray(base) && Array.isArray(override) && strategy.key)
    return mergeLists(base, override, strategy.key, strategy) as T
  if (isRecord(base) && isRecord(override)) return mergeMaps(base, override, strategy) as T
  return isEmpty(override) ? base : (override as T)
}

function isEmpty(value: unknown): boolean {
  return value === undefined || value === '' || (Array.isArray(value) && value.length === 0)
}

function mergeMaps(base: object, override: object, { retainKeys, oneOf = [], fields }: Strategy): object {
  const chosen = oneOf.filter((name) => !isEmpty(dig(override, name)))
  const isDropped = (name: string): boolean =>
    retainKeys ? dig(override, name) === undefined : chosen.length > 0 && oneOf.includes(name) && !chosen.includes(name)
  const names = [...new Set([...Object.keys(base), ...Object.keys(override)])].filter((name) => !isDropped(name))
  return Object.fromEntries(
    names.map((name) => [name, strategicMerge(dig(base, name), dig(override, name), dig(fields, name) as Strategy)]),
  )
}

/** The override's items keep their order. One that only the base has goes before the first that it preceded there. */
function mergeLists(base: unknown[], override: unknown[], key: string, strategy: Strategy): unknown[] {
  const firstIndexes = (list: unknown[]): Map<unknown, number> =>
    new Map(list.map((item, index) => [dig(item, key), index] as const).reverse())
  const [inBase, inOverride] = [firstIndexes(base), firstIndexes(override)]
  // A repeated key, such as one port under two protocols, is an item of its own.
  const partners = override.map((item, index) =>
    inOverride.get(dig(item, key)) === index ? (inBase.get(dig(item, key)) ?? -1) : -1,
  )
  const paired = new Set(partners)
  let passed = 0
  const unpairedBefore = (end: number): unknown[] => {
    const start = passed
    passed = Math.max(start, end)
    return base.slice(start, passed).filter((_, offset) => !paired.has(start + offset))
  }
  const merged = override.flatMap((item, index) => {
    const partner = partners[index] ?? -1
    return [...unpairedBefore(partner), strategicMerge(base[partner], item, strategy)]
  })
  return [...merged, ...unpairedBefore(base.length)]
}
