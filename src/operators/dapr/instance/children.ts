import type { RenderContext } from 'keelson'
import { withPolicy } from 'keelson'
import {
  ConfigMap,
  CustomResourceDefinition,
  describe,
  isKind,
  isSameType,
  type JsonObject,
  type Kind,
  type KubeObject,
  MutatingWebhookConfiguration,
  RoleBinding,
  Secret,
  type StringMap,
  ValidatingWebhookConfiguration,
  WORKLOAD_KINDS,
  withoutNulls,
} from 'keelson/kube'
import { inMirror } from '../../mirror.ts'
import type { DaprInstance } from '../api/kinds.ts'
import { INSTANCE_NAME } from '../api/kinds.ts'
import type { Release } from '../helm/template.ts'
import { CHART_REGISTRY, type Settings } from '../settings.ts'
import { DEFAULT_REPO_NAME, resolveChart } from './chart.ts'
import { keepPlatformExclusions } from './exclusions.ts'
import { keepGenerated } from './generated.ts'
import type { Rendering } from './rendering.ts'
import { renderRelease } from './rendering.ts'
import { OPENSHIFT_API, servedApis } from './served-apis.ts'
import { isTrustBundle, keepCaBundles, keepTrustBundle, TRUST_BUNDLE, withConversionIn, withRootOf } from './trust.ts'
import { givesTrustBundle, helmValues } from './values.ts'

/** The kinds in which a live value can take the place of a rendered one. */
export const STATEFUL_KINDS: Kind[] = [
  CustomResourceDefinition,
  Secret,
  ConfigMap,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  ...WORKLOAD_KINDS,
]

const LABEL = 'helm.operator.dapr.io/release'

export function releaseLabels({ metadata: { name, namespace = '' } }: DaprInstance): StringMap {
  return { [`${LABEL}.name`]: name, [`${LABEL}.namespace`]: namespace }
}

export async function instanceChildren(
  instance: DaprInstance,
  settings: Settings,
  context: RenderContext<DaprInstance>,
): Promise<KubeObject[]> {
  const { spec, status } = instance
  const apis = await servedApis(context)
  const chart = await resolveChart(instance, settings, context)
  const registry = settings.imageRegistry && inMirror(CHART_REGISTRY, settings)
  const values = helmValues(spec.values, apis.includes(OPENSHIFT_API), context.warn, registry)
  const release = { name: INSTANCE_NAME, namespace: settings.daprNamespace, chart, values }
  const rendering = await renderRelease(release, apis, context)
  context.record({
    // The Go operator's CRD requires a phase in every status.
    phase: status?.phase ?? 'InProgress',
    chart: {
      repo: spec.chart?.repo ?? DEFAULT_REPO_NAME,
      name: spec.chart?.name ?? chart.name,
      version: chart.version,
    },
  })
  return chartChildren(instance, release, rendering, context)
}

/** Turns Helm's output into children. It runs in every reconcile, since the live objects change while the output does not. */
function chartChildren(
  instance: DaprInstance,
  release: Release,
  { objects, again }: Rendering,
  context: RenderContext<DaprInstance>,
): Promise<KubeObject[]> {
  const hooks = objects.filter(isHook)
  if (hooks.length > 0)
    context.warn([], `Helm hooks are not run, so these are left out: ${hooks.map(describe).join(', ')}`)
  // The chart aims its secret reader at `default` unasked, and the Go operator has always moved it.
  const moved = objects.filter(
    ({ metadata }) => metadata.namespace && ![release.namespace, 'default'].includes(metadata.namespace),
  )
  if (moved.length > 0)
    context.warn([], `made in ${release.namespace}, and not where the chart says: ${moved.map(describe).join(', ')}`)

  const childOf = async (object: KubeObject): Promise<KubeObject> => {
    const kind = STATEFUL_KINDS.find((candidate) => isSameType(candidate, object))
    const live = kind && (await context.current(kind, object.metadata.name))
    const twin = again?.find((other) => isSameType(other, object) && other.metadata.name === object.metadata.name)
    const settled = applicable(
      keepPlatformExclusions(withoutMovedGrant(keepGenerated(object, twin, live), release), live),
    )
    const isNewHalf = kind === ConfigMap && isTrustBundle(object) && !live
    const seeded = isNewHalf ? withRootOf(await context.current(Secret, TRUST_BUNDLE), settled) : settled
    // Values are free-form, so often only the API server can tell that one is bad.
    return withPolicy(labelled(protect(seeded, live, release), instance, release), { apply: 'dryRunFirst' })
  }
  return Promise.all(objects.filter((object) => !isHook(object)).map(childOf))
}

/**
 * A binding that is meant for another namespace must not grant its role in this one, beside Sentry's key. It is emptied and
 * not left out, so that it also disarms the one that the Go operator has made.
 */
function withoutMovedGrant(object: KubeObject, { namespace }: Release): KubeObject {
  const isMoved = isKind(RoleBinding, object) && (object.metadata.namespace || namespace) !== namespace
  return isMoved ? ({ ...object, subjects: [] } as KubeObject) : object
}

function isHook({ metadata }: KubeObject): boolean {
  return metadata.annotations?.['helm.sh/hook'] !== undefined
}

/** A template leaves a null wherever it has nothing to say. In an apply, that would claim the field and clear it. The release decides the namespace. */
function applicable(rendered: KubeObject): KubeObject {
  const { status: _, ...object } = withoutNulls(rendered as KubeObject & { status?: JsonObject })
  return { ...object, metadata: { ...object.metadata, namespace: undefined } }
}

function protect(object: KubeObject, live: KubeObject | undefined, { namespace, values }: Release): KubeObject {
  if (isTrustBundle(object)) return keepTrustBundle(object, live, givesTrustBundle(values))
  // A CRD that an earlier installation has left has users' resources, so deleting it is no way out of a name clash.
  if (isKind<KubeObject>(CustomResourceDefinition, object))
    return withPolicy(withConversionIn(keepCaBundles(object, live), namespace), { adopt: true })
  const { kind, metadata } = object as KubeObject
  const stays = kind.startsWith('PersistentVolume') || metadata.annotations?.['helm.sh/resource-policy'] === 'keep'
  return withPolicy(keepCaBundles(object, live), { orphan: stays })
}

/** On top-level metadata only, so that they roll no pod. A CRD gets no generation, so that an edit does not write it. */
function labelled(object: KubeObject, instance: DaprInstance, { chart }: Release): KubeObject {
  const generation = isKind(CustomResourceDefinition, object) ? undefined : String(instance.metadata.generation ?? 1)
  const labels = {
    ...object.metadata.labels,
    ...releaseLabels(instance),
    ...(generation && { [`${LABEL}.generation`]: generation }),
    [`${LABEL}.version`]: chart.version
      .replaceAll('+', '_')
      .slice(0, 63)
      .replace(/(?<![-_.])[-_.]+$/, ''),
  }
  return { ...object, metadata: { ...object.metadata, labels } }
}
