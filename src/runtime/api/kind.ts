import * as z from 'zod'
import type { Kind, KubeObject, Named } from '../../kube/objects.ts'
import type { LabelSelector } from '../../kube/selectors.ts'
import { type Findings, InvalidInput } from '../controller/problems.ts'
import type { StoredProblem } from './conditions.ts'
import { type Condition, conditionSchema, type StatedCondition, storedProblemSchema } from './conditions.ts'
import { int64, object } from './fields.ts'
import { parseField } from './parse.ts'
import { assertStructural } from './structure.ts'

/** The part of every status that the runtime keeps. */
export interface CommonStatus {
  observedGeneration?: number
  conditions?: Condition[]
  problems?: StoredProblem[]
}

/** An object of a custom kind. */
export interface Resource<Spec = unknown, Status = unknown> extends KubeObject {
  spec: Spec
  status?: Status & CommonStatus
}

/** The fields that a kind declares for its status. */
export type StatusFields<T extends Resource> = Omit<NonNullable<T['status']>, keyof CommonStatus>

/** What a controller's `status` returns. */
export type StatedStatus<T extends Resource> = StatusFields<T> & {
  /**
   * The kind's own conditions, by type. What an entry leaves out is taken from `result.ready`. An undefined entry removes
   * that condition, and one that is not named stays as it is. `Ready` can be reworded here, but not made true.
   */
  conditions?: Record<string, Partial<StatedCondition> | undefined>
  /** The reason of the Event for a failure, where users know only one. Default: the problem's own. */
  eventReason?: string
}

/** A column of `kubectl get`. */
export interface PrinterColumn {
  name: string
  type: 'string' | 'integer' | 'boolean' | 'date'
  jsonPath: string
  description?: string
}

/**
 * The columns Ready, Reason and Age, for a kind's `columns`.
 *
 * @example const columns = [{ name: 'To', type: 'string', jsonPath: '.spec.to' }, ...READY_COLUMNS]
 */
export const READY_COLUMNS: PrinterColumn[] = [
  { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
]

/** A version that is not stored. Conversion sees objects as stored, which may not be valid. */
export interface OlderVersion {
  version: string
  deprecationWarning?: string
  spec: z.ZodType
  /** Status fields that this version has beside those of the current one. */
  extraStatus?: z.ZodRawShape
  toCurrent(resource: Resource): Resource
  /** Without this the version is retired: the cluster does not serve it, and only `render` and `migrate` read it. */
  fromCurrent?(resource: Resource): Resource
}

/** What `defineKind` takes. */
export interface KindDefinition<Spec, Status extends z.ZodRawShape> {
  /** The stored version, with its group: `example.com/v1`. */
  apiVersion: string
  kind: string
  plural: string
  /** A `Cluster` resource has no namespace, and its children may be in any. Default `Namespaced`. */
  scope?: 'Namespaced' | 'Cluster'
  shortNames?: string[]
  categories?: string[]
  description: string
  /** What the API server tells whoever uses the kind. */
  deprecationWarning?: string
  spec: z.ZodType<Spec>
  /** Its fields. `observedGeneration`, `conditions` and `problems` are added. */
  status: Status
  columns?: PrinterColumn[]
  /** Turns on `kubectl scale` and autoscaling. */
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath?: string }
  olderVersions?: OlderVersion[]
}

/** What `defineKind` returns. `ObjectOf<typeof Greeting>` is the type of its resources. */
export interface CustomKind<T extends Resource = Resource> extends Kind<T>, KindDefinition<T['spec'], z.ZodRawShape> {
  readonly apiVersion: string
  readonly kind: string
  readonly plural: string
  /**
   * For a kind that others have replaced, where no conversion can lead: what `keelson migrate` prints in its place.
   * It warns of whatever has no equivalent.
   */
  successors?(resource: T, context: MigrationContext): KubeObject[]
  /** Set by `foreign`, for a kind whose CRD and status are somebody else's. */
  readonly selector?: LabelSelector
}

/** What a kind's `successors` is given. */
export interface MigrationContext extends Pick<Findings, 'warn'> {
  /** All that is being migrated, as it was given. */
  objects: KubeObject[]
}

/**
 * Declares a custom resource. One schema gives its TypeScript type, its CRD and its validation.
 *
 * @throws Error for a field that no CRD can describe
 *
 * @example
 * const Greeting = defineKind({
 *   apiVersion: 'example.com/v1', kind: 'Greeting', plural: 'greetings', description: 'Says hello.',
 *   spec: object({ to: z.string().default('world') }),
 *   status: { text: z.string().optional() },
 * })
 */
export function defineKind<Spec, Status extends z.ZodRawShape, Name extends string = string>(
  definition: KindDefinition<Spec, Status> & { kind: Name },
): CustomKind<Resource<Spec, keyof Status extends never ? unknown : z.infer<z.ZodObject<Status>>>> &
  (string extends Name ? unknown : Named<Name>) {
  const { kind, spec, status, scope, olderVersions = [] } = definition
  for (const schema of [spec, ...olderVersions.flatMap((older) => (older.fromCurrent ? older.spec : []))])
    assertStructural(schema, [kind, 'spec'])
  assertStructural(object(status), [kind, 'status'])
  return { ...definition, namespaced: scope !== 'Cluster' }
}

/**
 * An entry of `olderVersions` that differs in its spec alone, with conversions that the two schemas type. They get a spec
 * as it is stored, which the CRD has checked and defaulted.
 *
 * @example
 * const v1alpha1 = olderSpec('v1alpha1', object({ name: z.string() }), Greeting.spec, {
 *   toCurrent: ({ name }) => ({ to: name }),
 *   fromCurrent: ({ to }) => ({ name: to }),
 * })
 */
export function olderSpec<Old, Current>(
  version: string,
  spec: z.ZodType<Old>,
  _current: z.ZodType<Current>,
  convert: { toCurrent(spec: NoInfer<Old>): NoInfer<Current>; fromCurrent(spec: NoInfer<Current>): NoInfer<Old> },
): OlderVersion {
  return {
    version,
    spec,
    toCurrent: (resource) => ({ ...resource, spec: resource.spec && convert.toCurrent(resource.spec as Old) }),
    fromCurrent: (resource) => ({ ...resource, spec: resource.spec && convert.fromCurrent(resource.spec as Current) }),
  }
}

/** Whether a kind is one from `defineKind`, whose resources then say how they are doing. */
export function isCustomKind(kind: Kind): kind is CustomKind {
  return 'spec' in kind && 'status' in kind && !isForeign(kind)
}

export function isForeign(kind: Kind): boolean {
  return 'selector' in kind
}

/**
 * Whether the status describes the latest spec.
 *
 * @example const waiting = context.existing(Greeting).filter((child) => !isObserved(child))
 */
export function isObserved({ metadata, status }: Resource): boolean {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready' || type === 'Suspended')
  return (ready?.observedGeneration ?? status?.observedGeneration) === metadata.generation
}

export function statusSchema(kind: CustomKind, extra?: z.ZodRawShape): z.ZodType {
  return object({
    ...kind.status,
    ...extra,
    // With no generation at all, kstatus would take a new resource for ready.
    observedGeneration: int64
      .default(-1)
      .describe('The generation that this status describes, or -1 before the first.'),
    conditions: z.array(conditionSchema).optional().describe('How the resource is doing.'),
    problems: z.array(storedProblemSchema).optional().describe('Why it is not ready, worst first.'),
  }).default({ observedGeneration: -1 })
}

/**
 * Checks a stored resource against its kind, and fills in the schema's defaults.
 *
 * @throws InvalidInput that names every field at fault
 *
 * @example const specs = (await context.list(Greeting)).map((stored) => parseResource(Greeting, stored).spec)
 */
export function parseResource<T extends Resource>(kind: CustomKind<T>, stored: KubeObject): T {
  if (isForeign(kind)) return stored as T
  return { ...stored, spec: parseField(kind.spec, (stored as Resource).spec, ['spec']) } as T
}

export function needsConversion(kind: CustomKind): boolean {
  return (kind.olderVersions ?? []).some((older) => older.fromCurrent)
}

function apiVersionsOf(kind: CustomKind): string[] {
  return [kind.apiVersion, ...(kind.olderVersions ?? []).map((older) => apiVersionOf(kind, older))]
}

function apiVersionOf(kind: CustomKind, { version }: OlderVersion): string {
  return kind.apiVersion.replace(/(?<![^/])[^/]+$/, version)
}

/** The description of an older version, or undefined for the current one. */
export function olderVersion(kind: CustomKind, apiVersion: string): OlderVersion | undefined {
  if (apiVersion === kind.apiVersion) return undefined
  const found = kind.olderVersions?.find((older) => apiVersionOf(kind, older) === apiVersion)
  if (found) return found
  const message = `${kind.kind} has no version ${apiVersion}: use ${apiVersionsOf(kind).join(' or ')}`
  throw new InvalidInput('UnknownVersion', { path: ['apiVersion'], message })
}

/**
 * Converts between any two served versions, by way of the stored one.
 *
 * @example const current = convert(Greeting, resource, Greeting.apiVersion)
 */
export function convert(kind: CustomKind, resource: Resource, apiVersion: string): Resource {
  if (resource.apiVersion === apiVersion) return resource
  const current = olderVersion(kind, resource.apiVersion)?.toCurrent(resource) ?? resource
  return { ...(olderVersion(kind, apiVersion)?.fromCurrent?.(current) ?? current), apiVersion }
}
