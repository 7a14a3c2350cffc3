import type { Finding, RenderContext } from 'keelson'
import { INPUTS_ANNOTATION, inputsHash } from 'keelson/advanced'
import {
  DEPLOYMENT_SPEC,
  Deployment,
  type KubeObject,
  type LabelSelector,
  make,
  matchesSelector,
  type ObjectOf,
  type StringMap,
  strategicMerge,
} from 'keelson/kube'
import type { IDeploymentSpec } from 'kubernetes-models/apps/v1'
import type { IPodSpec } from 'kubernetes-models/v1'
import { assertValidOverride, type Blueprint, childMetadata } from './blueprint.ts'
import { keepsChecksums } from './checksum.ts'
import { withDataOnClaim } from './data-volume.ts'
import { CONTAINER_NAME, defaultPod, type PodInputs } from './pod.ts'

const CHECKSUM = 'checksum/secrets'

/** @param siblings the other children of this reconcile, which the override may name */
export async function deployment(
  blueprint: Blueprint,
  podInputs: PodInputs,
  siblings: KubeObject[],
  context: RenderContext,
): Promise<KubeObject> {
  const inputs = await inputsHash(blueprint.spec.deployment?.spec?.template?.spec ?? {}, siblings, context)
  const live = await context.current(Deployment, blueprint.names.deployment)
  const checksum = keepsChecksums(live, inputs) ? live?.spec?.template.metadata?.annotations?.[CHECKSUM] : inputs
  const annotations = checksum === undefined ? undefined : { [CHECKSUM]: checksum }
  const merged = deploymentOf(blueprint, defaultPod(blueprint, podInputs), inputs, annotations)
  return withDataOnClaim(merged, live, blueprint, context)
}

/** Merges the override into a pod. `annotations` go on the pod, and no override changes them. */
export function deploymentOf(
  blueprint: Blueprint,
  pod: IPodSpec,
  inputs: string,
  annotations?: StringMap,
): ObjectOf<typeof Deployment> {
  const { names, selector } = blueprint
  const override = blueprint.spec.deployment
  const base: IDeploymentSpec = {
    selector: { matchLabels: selector },
    template: { metadata: { name: names.deployment, labels: selector }, spec: pod },
  }
  const merged = strategicMerge(base, override?.spec, DEPLOYMENT_SPEC)
  const podMetadata = merged.template.metadata
  const annotated = annotations && { ...podMetadata, annotations: { ...podMetadata?.annotations, ...annotations } }
  const spec = { ...merged, template: { ...merged.template, metadata: annotated ?? podMetadata } }
  assertValidOverride(Deployment.kind, [...mistakesIn(spec, selector)])
  const metadata = childMetadata(blueprint, 'deployment', override?.metadata)
  return make(
    Deployment,
    { ...metadata, annotations: { ...metadata.annotations, [INPUTS_ANNOTATION]: inputs } },
    { spec },
  )
}

/** What only shows after the merge, and what the API server would report by the indexes of lists that the user never saw. */
function* mistakesIn({ selector, template }: IDeploymentSpec, ownLabels: StringMap): Generator<Finding> {
  const path = ['spec', 'deployment']
  const { containers = [], initContainers = [], volumes = [] } = template.spec ?? {}
  if (!matchesSelector(selector as LabelSelector, template.metadata?.labels)) {
    const message = `the selector does not match the pod's labels. Both start from app: ${ownLabels.app}`
    yield { path, message }
  }
  const mountable = new Set(volumes.map(({ name }) => name))
  for (const { name, image, volumeMounts = [] } of [...initContainers, ...containers]) {
    if (!image) yield { path, message: `the container ${name} has no image. Grafana's own is named ${CONTAINER_NAME}` }
    for (const mount of volumeMounts.filter((one) => !mountable.has(one.name)))
      yield { path, message: `the container ${name} mounts ${mount.name}, and there is no such volume` }
  }
}
