import type { MigrationContext } from 'keelson/advanced'
import { dig, type KubeObject } from 'keelson/kube'
import type { IContainer, IPodSpec, IVolume } from 'kubernetes-models/v1'
import { Grafana, type GrafanaSpec } from '../../api/grafana.ts'
import { childNames } from '../../instance/blueprint.ts'
import { CONTAINER_NAME, DATA_VOLUME } from '../../instance/pod.ts'
import { scheme } from '../../instance/server.ts'
import { hasRemovedAlerting } from '../../instance/validation.ts'
import type { LegacyGrafana, LegacySpec } from '../api/grafana.ts'
import {
  deploymentOverride,
  listedMounts,
  listedVolumes,
  podSettings,
  probes,
  proxyEnv,
  sidecars,
} from '../instance/pod-settings.ts'
import { translate } from '../instance/translation.ts'
import { instanceLabels, successor } from './envelope.ts'

const WITHOUT_EQUIVALENT: Record<string, string> = {
  initImage: 'Grafana installs its plugins itself',
  initResources: 'Grafana installs its plugins itself',
  jsonnet: 'put the libraries into the jsonnetLib of each dashboard that imports them',
  compat: 'every dashboard reaches Grafana whole',
  'service.name': 'the Service is named after the Grafana',
  'serviceAccount.skip': 'to run under another ServiceAccount, set serviceAccountName in deployment',
}

export function migrateGrafana({ metadata, spec: legacy }: LegacyGrafana, context: MigrationContext): KubeObject[] {
  const names = childNames(metadata.name)
  // Nothing else in the file says that the cluster is OpenShift.
  const translated = translate(legacy, { names, onOpenShift: !!legacy.ingress?.termination })
  const { securityContext, containerSecurityContext } = legacy.deployment ?? {}
  const spec: GrafanaSpec = {
    ...translated,
    deployment: deploymentOverride(legacy, translated, podOverride(legacy, translated, names.claim)),
    // The legacy pod had no default one, and the files on a volume belong to the user that it ran as.
    disableDefaultSecurityContext:
      legacy.dataStorage || securityContext || containerSecurityContext ? 'All' : undefined,
  }
  if (hasRemovedAlerting(spec)) {
    const { enabled: _, ...alerting } = spec.config?.alerting ?? {}
    spec.config = { ...spec.config, alerting }
    context.warn(
      ['spec', 'config', 'alerting', 'enabled'],
      'is left out, since Grafana 11 and later do not start with it',
    )
  }
  for (const [field, message] of differences(legacy, spec, metadata.name)) context.warn(field.split('.'), message)
  const labels = { ...metadata.labels, ...instanceLabels(metadata) }
  return [successor(Grafana.kind, { ...metadata, labels }, spec)]
}

function podOverride(legacy: LegacySpec, spec: GrafanaSpec, claimName: string): Partial<IPodSpec> {
  const { env = [], envFrom, extraVolumes = [], extraVolumeMounts = [] } = legacy.deployment ?? {}
  const { livenessProbe, readinessProbe } = probes(legacy, spec)
  const grafana: IContainer = {
    name: CONTAINER_NAME,
    env: unlessEmpty([...proxyEnv(legacy), ...env]),
    envFrom,
    resources: legacy.resources,
    securityContext: legacy.deployment?.containerSecurityContext,
    livenessProbe: legacy.livenessProbeSpec && livenessProbe,
    readinessProbe: legacy.readinessProbeSpec && readinessProbe,
    volumeMounts: unlessEmpty([...extraVolumeMounts, ...listedMounts(legacy)]),
  }
  const data: IVolume[] = legacy.dataStorage ? [{ name: DATA_VOLUME, persistentVolumeClaim: { claimName } }] : []
  return {
    ...podSettings(legacy),
    containers: [grafana, ...sidecars(legacy)],
    volumes: unlessEmpty([...data, ...extraVolumes, ...listedVolumes(legacy)]),
  }
}

function unlessEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined
}

function* differences(legacy: LegacySpec, spec: GrafanaSpec, name: string): Generator<[string, string]> {
  for (const [field, why] of Object.entries(WITHOUT_EQUIVALENT)) {
    if (dig(legacy, ...field.split('.'))) yield [`spec.${field}`, `has no equivalent: ${why}`]
  }
  if (name === 'grafana')
    yield ['metadata.name', "gives its children the legacy Grafana's names, so the two cannot run side by side"]
  if (!legacy.baseImage) yield ['spec.baseImage', 'is not set, so the new Grafana has the default version']
  if (legacy.dataStorage) {
    const keep = 'see "Keeping the data" in docs/grafana-legacy.md'
    yield [
      'spec.dataStorage',
      `becomes the PersistentVolumeClaim ${name}-pvc, and deleting the legacy Grafana deletes grafana-pvc: ${keep}`,
    ]
  }
  if (legacy.resources && !legacy.resources.limits?.memory)
    yield ['spec.resources', 'has no memory limit, and a current Grafana without one gets 1Gi']
  if (spec.ingress) yield ['spec.ingress', 'becomes an Ingress. For a Route on OpenShift, set termination first']
  if (spec.client?.preferIngress || scheme(spec) === 'https')
    yield ['spec.client', "Grafana's certificate is verified from now on. For a private CA, set client.tls"]
}
