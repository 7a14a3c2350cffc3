/** A program reads its variables, and most of its files, only at its start. So its pods restart when those change. */

import type { IPodSpec } from 'kubernetes-models/v1'
import { compareText, dig, digestOf } from '../../kube/json.ts'
import { ConfigMap, Secret } from '../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import { configsOf, podCounts, referencesOf, WORKLOAD_KINDS, type Workload } from '../../kube/workloads.ts'
import { annotated } from '../apply/metadata.ts'
import type { ReadContext, RenderContext } from './context.ts'
import { declared } from './watched-kinds.ts'

/**
 * On a workload itself, where a change restarts nothing: the hash of what its pods last had to restart for.
 *
 * @example const isChanged = live.metadata.annotations?.[INPUTS_ANNOTATION] !== (await inputsHash(pod.spec ?? {}, [], context))
 */
export const INPUTS_ANNOTATION = 'keelson.dev/inputs'

/** In place of the hash, while the first pods cannot start for want of an input. They will read it when it comes. */
const AWAITED = 'awaited'

/**
 * A hash of the data in the Secrets and ConfigMaps that a pod names, or empty text if none of them exists.
 *
 * @param siblings children of the same reconcile, which count as they are about to be
 *
 * @example const annotations = { 'example.com/inputs': await inputsHash(pod.spec ?? {}, [], context) }
 */
export async function inputsHash(
  pod: Partial<IPodSpec>,
  siblings: KubeObject[],
  context: ReadContext,
): Promise<string> {
  return hashOf(await contentsOf(configsOf(pod), siblings, context))
}

/**
 * The workload with annotations that roll its pods when a Secret or ConfigMap that they read changes. Pods that ran
 * before the first call are taken to have read what is there now, so neither an upgrade nor a takeover restarts them.
 *
 * @param own the names of those that the pods reload, or that the template stands for already
 *
 * @example const workload = await restartingOnInputs(deployment, [], context)
 */
export async function restartingOnInputs<W extends Workload>(
  workload: W,
  own: string[],
  context: RenderContext,
): Promise<W> {
  const template = workload.spec?.template
  const configs = referencesOf(template?.spec).filter(({ name }) => !own.includes(name))
  if (!template || configs.length === 0 || context.assume(true)) return workload
  const live = await context.current(
    declared(WORKLOAD_KINDS, workload, 'owns') as Kind<Workload>,
    workload.metadata.name,
  )
  const recorded = live?.metadata.annotations?.[INPUTS_ANNOTATION]
  const earlier = recorded === AWAITED ? undefined : recorded
  const required = configs.filter(({ optional }) => !optional)
  const hasStarted = recorded === undefined ? live && podCounts(live).ready > 0 : recorded !== AWAITED
  const isWaiting = !hasStarted && (await contentsOf(required, [], context)).length < required.length
  const hash = hashOf(await contentsOf(configs, [], context))
  const stamp = (earlier ?? hash) === hash ? live?.spec?.template.metadata?.annotations?.[INPUTS_ANNOTATION] : hash
  const metadata = {
    ...template.metadata,
    annotations: { ...template.metadata?.annotations, [INPUTS_ANNOTATION]: stamp },
  }
  const stamped = stamp ? { ...workload, spec: { ...workload.spec, template: { ...template, metadata } } } : workload
  return annotated(stamped, INPUTS_ANNOTATION, isWaiting ? AWAITED : hash)
}

function hashOf(contents: unknown[]): string {
  return contents.length > 0 ? digestOf(contents) : ''
}

async function contentsOf(
  configs: ReturnType<typeof configsOf>,
  siblings: KubeObject[],
  context: ReadContext,
): Promise<unknown[]> {
  const contentOf = async (kind: Kind, name: string): Promise<unknown[]> => {
    const sibling = siblings.find((child) => isKind(kind, child) && child.metadata.name === name)
    const found = sibling ?? (await context.get(kind, name))
    // Only a Secret's readers know its UID, so nobody else can try passwords against the hash.
    const salt = kind === Secret ? found?.metadata.uid : undefined
    return found ? [[kind.kind, name, salt, dig(found, 'data'), dig(found, 'binaryData')]] : []
  }
  const contents = configs
    .toSorted((a, b) => compareText(a.name, b.name))
    .map(({ kind, name }) => contentOf(kind === Secret.kind ? Secret : ConfigMap, name))
  return (await Promise.all(contents)).flat()
}
