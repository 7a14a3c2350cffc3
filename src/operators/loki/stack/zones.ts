/**
 * A pod cannot read its node's labels. So once it has a node we copy its zone into an annotation, and an init container
 * holds Loki back until that has arrived.
 */

import type { ReadContext } from 'keelson'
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
export async function zoneOf({ metadata, spec }: Pod, context: ReadContext): Promise<string | undefined> {
  const node = spec?.nodeName ? await context.get(Node, spec.nodeName) : undefined
  const values = (metadata.annotations?.[ZONE_KEYS_ANNOTATION] ?? '')
    .split(',')
    .map((key) => node?.metadata.labels?.[key])
  return values.every(Boolean) ? values.join('_') : undefined
}

export function awaitsZone({ metadata }: Pod): boolean {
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

const LABEL_THE_NODES = 'Give the nodes those labels, or name others in spec.replication.zones'

export const ZONE_NEXT_STEPS = {
  ReasonZoneAwareNodesMissing: LABEL_THE_NODES,
  ReasonZoneAwareEmptyLabel: LABEL_THE_NODES,
}

/** Why no node can take a zoned pod, if none can. */
export async function zoneProblem(
  stack: Stack,
  context: ReadContext,
): Promise<{ reason: string; message: string } | undefined> {
  const keys = stack.zones.map(({ topologyKey }) => topologyKey)
  const nodes = await context.list(Node, {
    selector: { matchExpressions: keys.map((key) => ({ key, operator: 'Exists' })) },
  })
  const field = 'spec.replication.zones'
  if (nodes.length === 0)
    return { reason: 'ReasonZoneAwareNodesMissing', message: `${field}: no node has the labels ${keys.join(', ')}` }
  if (nodes.some(({ metadata }) => keys.every((key) => metadata.labels?.[key]))) return undefined
  return {
    reason: 'ReasonZoneAwareEmptyLabel',
    message: `${field}: every node with the labels ${keys.join(', ')} has an empty value for one, such as ${nodes[0]?.metadata.name}`,
  }
}
