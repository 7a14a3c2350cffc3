import type { MutationContext } from 'keelson/advanced'
import { repeatedValues } from 'keelson/advanced'
import { messageOf, type ObjectMeta, type Pod, parseQuantity, plain } from 'keelson/kube'
import type { IContainer, IPodSpec, IVolume } from 'kubernetes-models/v1'

/** A copy of a pod that one injection changes in place. */
export type Draft = Pod & { spec: IPodSpec }

export const SKIPPED = 'InjectionSkipped'

/** A field selector for the pods that still have containers to run. */
export const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed'

/** It only shows a static pod, which the kubelet runs from a file whatever we do. */
export function isMirror({ annotations }: ObjectMeta): boolean {
  return annotations?.['kubernetes.io/config.mirror'] !== undefined
}

/**
 * Makes one injection whole or not at all. If `change` throws, or would have the API server refuse the pod, a warning
 * says why and the pod comes back as it was.
 */
export async function attempt(
  what: string,
  pod: Draft,
  { warn }: Pick<MutationContext, 'warn'>,
  change: (draft: Draft) => Promise<unknown> | unknown,
): Promise<Draft> {
  const draft = plain(pod)
  try {
    await change(draft)
    const known = new Set(faultsOf(pod.spec))
    const fault = faultsOf(draft.spec).find((found) => !known.has(found))
    if (fault) throw new Error(`the pod would have ${fault}`)
    return draft
  } catch (error) {
    warn(`Skipped ${what}: ${messageOf(error)}`, SKIPPED)
    return pod
  }
}

/** In the order in which they start. */
export function allContainers({ initContainers = [], containers }: IPodSpec): IContainer[] {
  return [...initContainers, ...containers]
}

export function addVolumes(spec: IPodSpec, volumes: IVolume[]): void {
  if (volumes.length > 0) spec.volumes = [...(spec.volumes ?? []), ...volumes]
}

export function addMounts(container: IContainer, mounts: NonNullable<IContainer['volumeMounts']>): void {
  if (mounts.length > 0) container.volumeMounts = [...(container.volumeMounts ?? []), ...mounts]
}

/** They go last, or just before the init container that needs them. */
export function addInitContainers(spec: IPodSpec, added: IContainer[], neededBy?: IContainer): void {
  const existing = spec.initContainers ?? []
  const index = neededBy && existing.includes(neededBy) ? existing.indexOf(neededBy) : existing.length
  if (added.length > 0) spec.initContainers = existing.toSpliced(index, 0, ...added)
}

function faultsOf(spec: IPodSpec): string[] {
  const containers = allContainers(spec)
  const volumes = (spec.volumes ?? []).map(({ name }) => name)
  const mountable = new Set(volumes)
  return [
    ...repeated(containers.map(({ name }) => name)).map((name) => `two containers named ${name}`),
    ...repeated(volumes).map((name) => `two volumes named ${name}`),
    ...containers.flatMap(({ name, volumeMounts = [], resources }) => [
      ...[excessRequest(resources)].filter(Boolean).map((excess) => `a container ${name} in which ${excess}`),
      ...repeated(volumeMounts.map(({ mountPath }) => mountPath)).map((path) => `two mounts at ${path} in ${name}`),
      ...volumeMounts
        .filter((mount) => !mountable.has(mount.name))
        .map((mount) => `no volume ${mount.name} for ${name} to mount`),
    ]),
  ]
}

export function excessRequest({ requests = {}, limits = {} }: IContainer['resources'] = {}): string | undefined {
  const amount = (quantity: string | number): number => parseQuantity(quantity) ?? 0
  const [name, limit] = Object.entries(limits).find(([key, most]) => amount(requests[key] ?? 0) > amount(most)) ?? []
  return name && `the ${name} request, ${requests[name]}, is above the limit, ${limit}`
}

export function repeated(values: string[]): string[] {
  return [...repeatedValues(values)]
}
