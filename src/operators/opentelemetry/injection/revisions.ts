/** Earlier contents of a resource, kept for as long as pods have them, so that a workload can be put back. */
import type { MutationContext } from 'keelson/advanced'
import { ControllerRevision, dig, type KubeObject, keyOf, make, type ObjectMeta, parseJson, toJson } from 'keelson/kube'
import type { Restart } from '../api/injection.ts'
import type { Injecting, Injector } from './injector.ts'
import { isAutomatic } from './reach.ts'
import { idOf, type Stamp, shortHash, sourceOf, workloadOf } from './stamps.ts'

export function revisionName({ metadata }: KubeObject, revision: string): string {
  return `${metadata.name.slice(0, 200).replace(/\.$/, '')}-${revision}`
}

/** As text, since an apply would drop a null from it. */
export function revisionOf(resource: KubeObject, content: unknown): KubeObject {
  const name = revisionName(resource, shortHash(content))
  return make(ControllerRevision, { name }, { revision: 1, data: { spec: toJson(content) } })
}

/** Whether a workload that was put back has to stay so. A new revision ends that, and so does any edit that asks for restarts. */
export function staysReverted(restart: Restart, { metadata, spec }: Injecting, revision: string): boolean {
  const isAskedAgain = isAutomatic(spec) && restart.resourceGeneration !== metadata.generation
  return restart.state === 'Reverted' && restart.revision === revision && !isAskedAgain
}

/** What a new pod gets for one part. It throws the reason if that is nothing. */
export async function contentFor<T extends Injecting>(
  pod: ObjectMeta,
  part: string,
  resource: T,
  injector: Injector<T>,
  context: MutationContext,
): Promise<{ spec: T['spec']; stamp: Stamp }> {
  const { revision: merged, restarts = [] } = resource.status?.injection ?? {}
  // Fragments are merged in a reconcile, which keeps the last good result when one of them is broken.
  const hasFragments = Array.isArray(dig(resource.spec, 'configFrom'))
  const latest = hasFragments ? await stored(resource, merged, context) : injector.content(resource.spec)
  const workload = idOf(workloadOf(pod, context.namespace.name))
  const reverted = restarts.find((one) => idOf(one) === workload && staysReverted(one, resource, shortHash(latest)))
  if (reverted && !reverted.previous[part])
    throw new Error(
      `the ${injector.noun} ${keyOf(resource.metadata)} made this workload unhealthy, so it is put back as it was`,
    )
  const spec = reverted ? await stored(resource, reverted.previous[part], context) : latest
  return {
    spec,
    stamp: { source: sourceOf(resource), revision: shortHash(spec), effect: shortHash(injector.effect(spec, part)) },
  }
}

async function stored<T extends Injecting>(
  resource: T,
  revision: string | undefined,
  { get }: MutationContext,
): Promise<T['spec']> {
  const { namespace } = resource.metadata
  const text = dig(
    revision && (await get(ControllerRevision, revisionName(resource, revision), namespace)),
    'data',
    'spec',
  )
  const content = typeof text === 'string' ? parseJson<T['spec']>(text) : undefined
  if (content && shortHash(content) === revision) return content
  throw new Error(`${resource.kind} ${keyOf(resource.metadata)} has no stored revision for this pod`)
}
