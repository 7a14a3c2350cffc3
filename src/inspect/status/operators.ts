/** Whether anybody is there to reconcile a resource, as far as Leases tell. */
import { compareText } from '../../kube/json.ts'
import { Deployment, Lease } from '../../kube/kinds.ts'
import { type KubeObject, keyOf } from '../../kube/objects.ts'
import type { Controller } from '../../runtime/controller/controller.ts'
import { LEADER_LABEL, serves } from '../../runtime/election/lease-scope.ts'
import { kubectl } from '../../runtime/health/health.ts'
import { isOurHolder } from '../../runtime/takeover/predecessor.ts'
import { type Assessment, nodeOf, type StatusNode } from './node.ts'
import { ifVisible, type View } from './view.ts'
import { workloadNode } from './workloads.ts'

/** The installations that have stopped, and that one of these resources depends on. */
export async function stoppedOperators(resources: KubeObject[], view: View): Promise<StatusNode[]> {
  const leases = (await leaders(view)) ?? []
  const lapsed = new Set(resources.flatMap((resource) => leases.find((lease) => serves(lease, resource)) ?? []))
  return Promise.all([...lapsed].filter((lease) => !isHeld(lease)).map((lease) => stoppedOperator(lease, view)))
}

/** Why a resource's status does not describe its latest spec. */
export async function whyUnseen(resource: KubeObject, { predecessor }: Controller, view: View): Promise<Assessment> {
  const leases = await leaders(view)
  const unseen = (cause: string, summary: string, next: string): Assessment => ({
    state: 'waiting',
    summary,
    cause,
    next,
  })
  if (leases?.length === 0)
    return unseen(
      'OperatorNotRunning',
      'its latest change has not been seen: the operator is not running, or holds no Lease',
      'Start the operator. If it runs with no leader election, read its log',
    )
  if (leases && !leases.some((lease) => serves(lease, resource) && isHeld(lease)))
    return unseen(
      'OperatorNotRunning',
      'its latest change has not been seen: the operator is not running',
      'Start the operator, or check that its --operators and --watch flags take this resource in',
    )
  for (const name of predecessor?.leases ?? []) {
    const old = await ifVisible(view, Lease, { fieldSelector: `metadata.name=${name}` })
    const held = old?.find((lease) => isHeld(lease) && !isOurHolder(lease.spec?.holderIdentity))
    if (!held) continue
    const summary = `left alone while another operator holds the Lease ${keyOf(held.metadata)}`
    return unseen('PredecessorLeads', summary, 'Stop that operator, to let this one take over')
  }
  return unseen('NotObserved', 'the operator has not seen the latest change', "If this lasts, read the operator's log")
}

/** Those that are held come first, and then the latest to have been. */
async function leaders(view: View): Promise<Lease[] | undefined> {
  const leases = await ifVisible(view, Lease, { labelSelector: LEADER_LABEL })
  return leases?.toSorted(
    (a, b) => Number(isHeld(b)) - Number(isHeld(a)) || compareText(b.spec?.renewTime ?? '', a.spec?.renewTime ?? ''),
  )
}

function isHeld({ spec: { holderIdentity, renewTime = '', leaseDurationSeconds = 0 } = {} }: Lease): boolean {
  return Boolean(holderIdentity) && Date.parse(renewTime) + leaseDurationSeconds * 1000 > Date.now()
}

async function stoppedOperator(lease: Lease, view: View): Promise<StatusNode> {
  const { namespace, name } = lease.metadata
  const [deployment] = (await ifVisible(view, Deployment, { namespace, fieldSelector: `metadata.name=${name}` })) ?? []
  const workload = deployment && (await workloadNode(deployment, { view }))
  const since = lease.spec?.renewTime?.replace(/\.\d+Z$/, 'Z')
  const stepFor = (found: KubeObject): string =>
    deployment?.spec?.replicas === 0
      ? `Scale it up: ${kubectl('scale', found)} --replicas=2`
      : `Read its log: ${kubectl('logs', found)}`
  const assessment: Assessment = {
    state: 'failed',
    summary: `not running since ${since}, so nothing is repaired and statuses may be stale`,
    cause: 'OperatorNotRunning',
    next: deployment ? stepFor(deployment) : 'Start it again',
  }
  return nodeOf({ ...lease, kind: 'Operator' }, assessment, workload && workload.state !== 'ready' ? [workload] : [])
}
