/** The scheduler only counts the nodes that it ruled out. This finds which claim or label is to blame. */
import type { INodeSelector } from 'kubernetes-models/v1'
import { Node, PersistentVolume, PersistentVolumeClaim, type Pod, StorageClass } from '../../kube/kinds.ts'
import type { KubeObject, ObjectOf } from '../../kube/objects.ts'
import { formatSelector, type LabelSelector, matchesSelector } from '../../kube/selectors.ts'
import { kubectl } from '../../runtime/health/health.ts'
import type { Assessment } from './node.ts'
import { ifVisible, latestWarning, type View } from './view.ts'

type Claim = ObjectOf<typeof PersistentVolumeClaim>
type Explanation = Omit<Assessment, 'state'>

export async function whyUnscheduled(pod: Pod, view: View): Promise<Explanation | undefined> {
  const names = pod.spec?.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []) ?? []
  const all = names.length > 0 && (await ifVisible(view, PersistentVolumeClaim, { namespace: pod.metadata.namespace }))
  const claims = (all || []).filter(({ metadata }) => names.includes(metadata.name))
  for (const claim of claims.filter(({ status }) => status?.phase !== 'Bound')) {
    const explanation = await unbound(claim, view)
    if (explanation) return explanation
  }
  return withoutNode(pod, claims, view)
}

async function unbound(claim: Claim, view: View): Promise<Explanation | undefined> {
  const { storageClassName: name, volumeName } = claim.spec ?? {}
  const classes = await ifVisible(view, StorageClass)
  const storageClass = classes?.find(({ metadata }) => metadata.name === name)
  // Such a claim waits for its pod, and not the pod for it.
  const isPlaced = claim.metadata.annotations?.['volume.kubernetes.io/selected-node'] !== undefined
  if (storageClass?.volumeBindingMode === 'WaitForFirstConsumer' && !isPlaced) return undefined

  const explanation = (why: string | undefined, next: string): Explanation => ({
    summary: `its PersistentVolumeClaim ${claim.metadata.name} is not bound${why ? `: ${why}` : ''}`,
    cause: 'UnboundClaim',
    next,
  })
  if (volumeName)
    return explanation(`it asks for the volume ${volumeName}`, 'Make that volume, or delete the PersistentVolumeClaim')
  if (classes && !storageClass) {
    const others = classes.map(({ metadata }) => metadata.name).join(', ')
    return explanation(
      name ? `there is no storage class "${name}"` : 'it names no storage class, and there is no default',
      `Create the class, or name another in the resource above and delete the PersistentVolumeClaim. The cluster has ${others || 'none'}`,
    )
  }
  return explanation(
    await latestWarning(claim, view),
    `Check the provisioner of the storage class "${name}": ${kubectl('describe', claim)}`,
  )
}

async function withoutNode({ spec }: Pod, claims: Claim[], view: View): Promise<Explanation | undefined> {
  const nodes = (await ifVisible(view, Node))?.filter((node) => !node.spec?.unschedulable)
  if (!nodes) return undefined
  const spread = spec?.topologySpreadConstraints?.filter((rule) => rule.whenUnsatisfiable === 'DoNotSchedule') ?? []
  const demands: LabelSelector[][] = [
    ...Object.entries(spec?.nodeSelector ?? {}).map(([key, value]) => [{ matchLabels: { [key]: value } }]),
    ...spread.map(({ topologyKey: key }) => [{ matchExpressions: [{ key, operator: 'Exists' }] }]),
    alternatives(spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
  ]
  const unmet = demands.map((demand) => unmetBy(nodes, demand)).find(Boolean)
  if (unmet)
    return {
      summary: `cannot be scheduled: no node that takes pods has ${unmet}`,
      cause: 'NoMatchingNode',
      next: 'Add or label such a node, or change the zone or node selector in the resource above',
    }

  const volumes = claims.length > 0 ? await ifVisible(view, PersistentVolume) : []
  for (const claim of claims) {
    const volume = volumes?.find(({ metadata }) => metadata.name === claim.spec?.volumeName)
    const place = unmetBy(nodes, alternatives(volume?.spec?.nodeAffinity?.required))
    if (!place) continue
    return {
      summary: `cannot be scheduled: the volume of its PersistentVolumeClaim ${claim.metadata.name} needs a node with ${place}, and none takes pods`,
      cause: 'NoMatchingNode',
      next: 'Bring back a node there. Deleting the PersistentVolumeClaim and the pod also helps, but loses what is on the volume',
    }
  }
  return undefined
}

/** Comparisons of numbers are left out, which can only make more nodes match. */
function alternatives(selector: INodeSelector | undefined): LabelSelector[] {
  return (selector?.nodeSelectorTerms ?? [{}]).map(({ matchExpressions = [] }) => ({
    matchExpressions: matchExpressions.filter(({ operator }) => operator !== 'Gt' && operator !== 'Lt'),
  }))
}

function unmetBy(nodes: KubeObject[], demand: LabelSelector[]): string | undefined {
  const isMet = nodes.some(({ metadata }) => demand.some((selector) => matchesSelector(selector, metadata.labels)))
  return isMet ? undefined : demand.map(formatSelector).join(' or ')
}
