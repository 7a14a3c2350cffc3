/** Puts Grafana's data on the claim that its spec asks for. */
import type { RenderContext } from 'keelson'
import { type Deployment, digestOf, mergePatched, type ObjectOf, PersistentVolumeClaim } from 'keelson/kube'
import type { IDeploymentSpec } from 'kubernetes-models/apps/v1'
import type { Blueprint } from './blueprint.ts'
import { CONTAINER_NAME, DATA_VOLUME } from './pod.ts'
import { PATHS } from './server.ts'

type Rendered = ObjectOf<typeof Deployment>

/** The digest of the pod template that runs without the claim. */
const UNMOUNTED_ANNOTATION = 'grafana.keelson.dev/unmounted-template'

export async function withDataOnClaim(
  deployment: Rendered,
  live: Rendered | undefined,
  blueprint: Blueprint,
  context: RenderContext,
): Promise<Rendered> {
  const { names, claimField } = blueprint
  const { spec } = deployment
  if (!spec || !blueprint.spec.persistentVolumeClaim || isLeftToOverride(blueprint)) return deployment
  const warn = (message: string): void => context.warn(claimField, message, 'ClaimNotMounted')
  const isMounted = live?.spec?.template.spec?.volumes?.some(
    ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === names.claim,
  )
  if (!isMounted && (spec.replicas ?? 1) > 1) {
    warn('is not mounted, since several pods cannot share one SQLite file. Give Grafana a database in config.database')
    return deployment
  }
  // Mounting the claim empties Grafana, so a pod that has run without it does so until it would restart anyway.
  const digest = digestOf(spec.template)
  const hasRunWithout = live && !isMounted && (await context.current(PersistentVolumeClaim, names.claim))
  if (hasRunWithout && (live.metadata.annotations?.[UNMOUNTED_ANNOTATION] ?? digest) === digest) {
    warn("is mounted at the next change of the pod. Until then, a restart loses Grafana's own data")
    return mergePatched(deployment, { metadata: { annotations: { [UNMOUNTED_ANNOTATION]: digest } } })
  }
  return { ...deployment, spec: onClaim(spec, names.claim) }
}

function isLeftToOverride({ spec, names }: Blueprint): boolean {
  const { volumes = [], containers = [] } = spec.deployment?.spec?.template?.spec ?? {}
  const mounts = containers.find(({ name }) => name === CONTAINER_NAME)?.volumeMounts ?? []
  return (
    volumes.some(
      ({ name, persistentVolumeClaim: claim }) => name === DATA_VOLUME || claim?.claimName === names.claim,
    ) || mounts.some(({ name, mountPath }) => mountPath === PATHS.data && name !== DATA_VOLUME)
  )
}

function onClaim(spec: IDeploymentSpec, claimName: string): IDeploymentSpec {
  const { containers = [], volumes = [], securityContext } = spec.template.spec ?? {}
  // A new volume belongs to root. On OpenShift the container names no group, and the pod is given one.
  const group = containers.find(({ name }) => name === CONTAINER_NAME)?.securityContext?.runAsGroup
  const pod = {
    ...spec.template.spec,
    containers,
    securityContext: group === undefined ? securityContext : { fsGroup: group, ...securityContext },
    volumes: volumes.map((volume) =>
      volume.name === DATA_VOLUME ? { name: DATA_VOLUME, persistentVolumeClaim: { claimName } } : volume,
    ),
  }
  // The old pod has to let go of the volume first. A live Deployment cannot be changed to Recreate by an apply.
  const strategy = spec.strategy ?? { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  return { ...spec, strategy, template: { ...spec.template, spec: pod } }
}
