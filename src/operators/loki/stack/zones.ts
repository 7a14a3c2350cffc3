/**
 * A pod cannot read its node's labels. So once it has a node we copy its zone into an annotation, and an init container
 * makes Loki wait until that has arrived.
 */

import type { HookContext, ReadContext } from 'keelson'
import { fromField, type KubeObject, Node, Pod } from 'keelson/kube'
import type { IContainer } from 'kubernetes-models/v1'
import { COMPACTOR, type Component } from './components.ts'
import { ZONE_VARIABLE } from './config/ring.ts'
import type { PodPart } from './pod-parts.ts'
import type { Stack } from './stack.ts'

export const ZONE_AWARE_LABEL = 'loki.grafana.com/zone-aware'
export const ZONE_KEYS_ANNOTATION = 'loki.grafana.com/availability-zone-labels'
const ZONE_ANNOTATION = 'loki.grafana.com/availability-zone'

const VOLUME = 'az-annotation'
const DIR = '/etc/az-annotation'

export function isZoned(stack: Stack, component: Component): boolean {
  return stack.zones.length > 0 && component !== COMPACTOR
}

/** @param runAsUser needed outside OpenShift, since the image's own user is root */
export function zoneWait(stack: Stack, runAsUser: number | undefined): { initContainer: IContainer; pod: PodPart } {
  const fieldPath = `metadata.annotations['${ZONE_ANNOTATION}']`
  return {
    initContainer: {
      name: 'az-annotation-check',
      // Loki's own image has no shell.
      image: stack.settings.lokiZoneWaitImage,
      command: [
        'sh',
        '-c',
        `echo "Keelson has yet to annotate this pod with its zone"; until test -s ${DIR}/az; do sleep 1; done`,
      ],
      volumeMounts: [{ name: VOLUME, mountPath: DIR }],
      securityContext: runAsUser === undefined ? undefined : { runAsUser },
    },
    pod: {
      env: [fromField(ZONE_VARIABLE, fieldPath)],
      volumes: [{ name: VOLUME, downwardAPI: { items: [{ path: 'az', fieldRef: { fieldPath } }] } }],
    },
  }
}

/** The zone of the pod's node. Undefined while it has no node, or the node lacks one of the labels. */
async function zoneOf({ metadata, spec }: Pod, context: ReadContext): Promise<string | undefined> {
  const node = spec?.nodeName ? await context.get(Node, spec.nodeName) : undefined
  const values = (metadata.annotations?.[ZONE_KEYS_ANNOTATION] ?? '')
    .split(',')
    .map((key) => node?.metadata.labels?.[key])
  return values.every(Boolean) ? values.join('_') : undefined
}

function awaitsZone({ metadata }: Pod): boolean {
  return (
    metadata.labels?.[ZONE_AWARE_LABEL] !== undefined &&
    !metadata.annotations?.[ZONE_ANNOTATION] &&
    !metadata.deletionTimestamp
  )
}

/** Goes by each pod's own keys, which during a change of zones are not those of the spec. */
export async function zonePatches(
  stack: Stack,
  context: ReadContext,
): Promise<{ object: KubeObject; patch: { metadata: object } }[]> {
  const pods = (await context.list(Pod, { selector: { matchLabels: stack.labels() } })).filter(awaitsZone)
  const zones = await Promise.all(pods.map((pod) => zoneOf(pod, context)))
  return pods.flatMap((object, index) =>
    zones[index] ? [{ object, patch: { metadata: { annotations: { [ZONE_ANNOTATION]: zones[index] } } } }] : [],
  )
}

export const ZONE_REASONS = { missing: 'ReasonZoneAwareNodesMissing', empty: 'ReasonZoneAwareEmptyLabel' }

/** Says so if a pod is pending for lack of a zone. */
export async function reportZones(stack: Stack, context: HookContext): Promise<void> {
  if (stack.zones.length === 0) return
  const pods = await context.list(Pod, { selector: { matchLabels: stack.labels() } })
  const pending = pods.filter(
    ({ metadata, status }) => !metadata.deletionTimestamp && (status?.phase ?? 'Pending') === 'Pending',
  )
  const lack = pending.length > 0 ? await lackOfNodes(stack, context) : undefined
  const next = 'Give the nodes those labels, or name others in spec.replication.zones'
  if (lack) return context.report({ ...lack, severity: 'stalled', path: ['spec', 'replication', 'zones'], next })
  for (const pod of pending.filter((one) => one.spec?.nodeName && awaitsZone(one))) {
    if (await zoneOf(pod, context)) continue
    const message = `pod ${pod.metadata.name}: its node ${pod.spec?.nodeName} has no value for a label in spec.replication.zones`
    context.report({ severity: 'waiting', reason: 'NodeWithoutZone', message, next })
  }
}

/** Why no node can take a zoned pod, if none can. */
async function lackOfNodes(
  stack: Stack,
  context: ReadContext,
): Promise<{ reason: string; message: string } | undefined> {
  const keys = stack.zones.map(({ topologyKey }) => topologyKey)
  const nodes = await context.list(Node, {
    selector: { matchExpressions: keys.map((key) => ({ key, operator: 'Exists' })) },
  })
  if (nodes.length === 0) return { reason: ZONE_REASONS.missing, message: `no node has the labels ${keys.join(', ')}` }
  if (nodes.some(({ metadata }) => keys.every((key) => metadata.labels?.[key]))) return undefined
  return {
    reason: ZONE_REASONS.empty,
    message: `every node with the labels ${keys.join(', ')} has an empty value for one, such as ${nodes[0]?.metadata.name}`,
  }
}
