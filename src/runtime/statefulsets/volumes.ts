/**
 * Carries a new size in `volumeClaimTemplates` over to the live claims, which Kubernetes does not.
 *
 * A template keeps its live size until every claim has the new one. That difference is the only record of the work, so a
 * kill loses nothing, and a StatefulSet without one costs no request.
 */
import { hasCode, messageOf } from '../../kube/errors.ts'
import { compareText } from '../../kube/json.ts'
import { PersistentVolumeClaim, StatefulSet, StorageClass } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject, type ObjectOf } from '../../kube/objects.ts'
import { parseQuantity } from '../../kube/quantity.ts'
import { isRenderedAsBefore } from '../apply/immutable.ts'
import { type Problem, warning } from '../controller/problems.ts'
import { optional } from '../controller/watched-kinds.ts'
import { kubectl, subjectOf } from '../health/health.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import type { Child } from '../render/plan.ts'
import type { World } from '../render/world.ts'
import {
  bytesOf,
  type ClaimLike,
  claimPrefix,
  sizeOf,
  templateNamed,
  templatesOf,
  withSize,
} from './claim-templates.ts'
import { ordinalOf, placeOf, type Stateful } from './revisions.ts'

type Claim = ObjectOf<typeof PersistentVolumeClaim>

const CLASSES = optional(StorageClass)
const RESIZE_ERRORS = ['ControllerResizeError', 'NodeResizeError']
/** No watch tells when a quota or a policy is out of the way. */
const RETRY_MS = 60_000

/** The volumes of one resource's StatefulSets, for the length of one reconcile. */
export class Volumes {
  readonly #problems = new Map<string, Problem>()
  readonly #world: World
  readonly #options: ReconcileOptions

  constructor(world: World, options: ReconcileOptions) {
    this.#world = world
    this.#options = options
  }

  /** Claims that are growing, and those that cannot, in a fixed order. Neither keeps anything else from being applied. */
  get problems(): Problem[] {
    return [...this.#problems].sort(([a], [b]) => compareText(a, b)).map(([, problem]) => problem)
  }

  /** Has a StatefulSet's claims resized when it is applied. A takeover may hold back its templates, but not this. */
  resizing(child: Child): Child {
    const { object: rendered } = child
    if (!isKind(StatefulSet, rendered) || templatesOf(rendered).length === 0) return child
    return { ...child, fit: (object, live) => this.#fit(object as Stateful, rendered, live as Stateful) }
  }

  async #fit(object: Stateful, rendered: Stateful, live: Stateful): Promise<KubeObject> {
    // Any difference is then the work of somebody's webhook.
    if (isRenderedAsBefore(live, rendered)) return object
    const templates = await Promise.all(
      templatesOf(rendered).map(async (wanted) => {
        const current = templateNamed(live, wanted)
        if (!current || bytesOf(current) === bytesOf(wanted)) return wanted
        return (await this.#resize(live, current, wanted)) ? wanted : withSize(wanted, sizeOf(current))
      }),
    )
    if (!object.spec?.volumeClaimTemplates) return object
    return { ...object, spec: { ...object.spec, volumeClaimTemplates: templates } } as KubeObject
  }

  /** Resolves to whether the template may have its new size. A claim that is not bound is made anew with it. */
  async #resize(set: Stateful, current: ClaimLike, wanted: ClaimLike): Promise<boolean> {
    const prefix = claimPrefix(wanted, set)
    const all = await this.#world.list(PersistentVolumeClaim, { namespace: set.metadata.namespace, selector: {} })
    const claims = all.filter((claim) => ordinalOf(claim, prefix) !== undefined && isBound(claim))
    const volume = `the volume ${wanted.metadata?.name} of ${describe(set)}`
    if (bytesOf(wanted) < bytesOf(current) && claims.some((claim) => bytesOf(claim) > bytesOf(wanted))) {
      this.#problems.set(
        prefix,
        notResized(`${volume} keeps ${sizeOf(current)}, since it cannot shrink to ${sizeOf(wanted)}`),
      )
      return false
    }

    const small = claims.filter((claim) => capacityOf(claim) < bytesOf(wanted))
    const obstacles = await Promise.all(small.map((claim) => this.#grow(claim, wanted)))
    const obstacle = obstacles.find((one) => one !== undefined)
    if (obstacle) {
      this.#problems.set(prefix, notResized(`${volume} cannot grow to ${sizeOf(wanted)}: ${obstacle}`))
      return false
    }
    // A file system grows only while it is mounted, and nothing grows in a preview.
    const awaited = small.find((claim) => placeOf(ordinalOf(claim, prefix), set) !== undefined)
    if (!awaited || !this.#options.evidence) return true
    this.#problems.set(prefix, {
      severity: 'waiting',
      reason: 'Resizing',
      message: `${describe(awaited)} is growing to ${sizeOf(wanted)}`,
      subject: subjectOf(awaited),
      next: `If this lasts, see ${kubectl('describe', awaited)}. Some drivers finish only when the pod restarts`,
    })
    return false
  }

  /** Asks for the size, unless that has been done. Resolves to what stands in the way, if anything does. */
  async #grow(claim: Claim, wanted: ClaimLike): Promise<string | undefined> {
    const { client, log, signal, clock, wakeAt } = this.#options
    const failure = claim.status?.conditions?.find(({ type }) => RESIZE_ERRORS.includes(type))
    // A request that has failed may be lowered, so that a size which was too large can be mended.
    const isAskedFor = failure ? bytesOf(claim) === bytesOf(wanted) : bytesOf(claim) >= bytesOf(wanted)
    if (isAskedFor) return failure && `${describe(claim)}: ${failure.message ?? failure.type}`
    const unexpandable = await this.#whyUnexpandable(claim)
    if (unexpandable) return unexpandable

    const { resourceVersion } = claim.metadata
    const patch = { metadata: { resourceVersion }, spec: { resources: { requests: { storage: sizeOf(wanted) } } } }
    try {
      await client.patch(PersistentVolumeClaim, claim.metadata, patch, { signal })
      log.info({ claim: claim.metadata.name, size: sizeOf(wanted) }, 'resized a claim')
      return undefined
    } catch (error) {
      if (!hasCode(error, 400, 403, 422)) throw error
      wakeAt(new Date(clock.now().getTime() + RETRY_MS))
      return messageOf(error)
    }
  }

  /** The server would refuse too, but this read also enqueues the resource when the class changes. */
  async #whyUnexpandable({ metadata, spec }: Claim): Promise<string | undefined> {
    const name = metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName
    if (!name) return `its PersistentVolumeClaim ${metadata.name} has no storage class`
    const found = await this.#world.get(CLASSES, { name })
    if (found?.allowVolumeExpansion || this.#options.caches.reads(CLASSES).watcher.unavailable) return undefined
    return found
      ? `the storage class "${name}" does not set allowVolumeExpansion`
      : `there is no storage class "${name}"`
  }
}

function isBound({ metadata, status }: Claim): boolean {
  return status?.phase === 'Bound' && !metadata.deletionTimestamp
}

function capacityOf({ status }: Claim): number {
  return parseQuantity(status?.capacity?.storage ?? 0) ?? 0
}

function notResized(message: string): Problem {
  return warning({ reason: 'ClaimNotResized', message })
}
