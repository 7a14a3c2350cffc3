/** The operator that we replace may have had newer default images than ours, and a program's data does not go backwards. */
import type { IContainer } from 'kubernetes-models/v1'
import { isNewerImage, parseImage } from '../../kube/images.ts'
import { dig } from '../../kube/json.ts'
import type { KubeObject } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import { annotated, hashOf, heldHash, isManaged } from '../apply/metadata.ts'

/** On a workload: the images that it was taken over with, for as long as they are newer than ours. */
const INHERITED = 'keelson.dev/inherited-images'

export function containersOf(workload: KubeObject | undefined): IContainer[] {
  const pod = workload && isWorkload(workload) ? workload.spec?.template?.spec : undefined
  return [...(pod?.initContainers ?? []), ...(pod?.containers ?? [])]
}

/** The workload with those images' versions, but where its owner's spec names another. */
export function keepingNewerImages(rendered: KubeObject, live: KubeObject | undefined, owner: KubeObject): KubeObject {
  if (!live) return rendered
  // A release first takes the hold and the hash away, and may be interrupted before it has changed the pods.
  const isTheirs = !isManaged(live) || heldHash(live) !== undefined || hashOf(live) === undefined
  const inherited = isTheirs
    ? containersOf(live).map(({ image = '' }) => image)
    : live.metadata.annotations?.[INHERITED]?.split(' ')
  const newerThan = ({ image = '' }: IContainer): string | undefined => {
    const { tag = '', digest } = parseImage(image)
    const newer = inherited?.find((other) => isNewerImage(other, image))
    return newer && !digest && !JSON.stringify(dig(owner, 'spec') ?? {}).includes(`${tag}"`) ? newer : undefined
  }
  const kept = containersOf(rendered).flatMap((container) => newerThan(container) ?? [])
  if (kept.length === 0) return rendered
  const workload = structuredClone(rendered)
  for (const container of containersOf(workload)) {
    const newer = newerThan(container)
    if (newer) container.image = `${parseImage(container.image ?? '').repository}:${parseImage(newer).tag}`
  }
  return annotated(workload, INHERITED, [...new Set(kept)].join(' '))
}
