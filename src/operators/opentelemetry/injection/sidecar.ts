import { compare } from 'compare-versions'
import type { Controller } from 'keelson'
import type { MutationContext } from 'keelson/advanced'
import { type OwnerReference, sameJson } from 'keelson/kube'
import type { IContainer, IEnvVar } from 'kubernetes-models/v1'
import type { Collector } from '../api/collector.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { CONFIG_VOLUME, container, extraVolumes } from '../collector/container.ts'
import { collectorImage } from '../collector/image.ts'
import { MONITORING_PORT } from '../collector/services.ts'
import { telemetryPort } from '../config/telemetry.ts'
import { configFile } from '../config/text.ts'
import { SIDECAR_LABEL, sidecarLabels } from '../labels.ts'
import type { Settings } from '../settings.ts'
import { asksFor, isFalse, SIDECAR_ANNOTATION } from './annotations.ts'
import {
  ATTRIBUTES,
  formatAttributes,
  NODE_NAME,
  ownerAttributes,
  ownersOf,
  POD_NAME,
  POD_UID,
  referenceTo,
} from './attributes.ts'
import { choose } from './choice.ts'
import { addInitContainers, addVolumes, allContainers, attempt, type Draft } from './draft.ts'
import type { Injector } from './injector.ts'
import { annotationsFor } from './reach.ts'
import { contentFor } from './revisions.ts'
import { setStamp } from './stamps.ts'

export const SIDECAR_NAME = 'otc-container'

const CONFIG_VARIABLE = 'OTEL_CONFIG'
const NATIVE_SINCE = '1.29'

const PART = 'sidecar'

export function sidecarInjector(controller: Controller<Collector>, settings: Settings): Injector<Collector> {
  const injector: Injector<Collector> = {
    controller,
    noun: 'sidecar collector',
    isEligible: (stored: Partial<Collector>) => stored.spec?.mode === 'sidecar',
    askedBy: (annotations) =>
      asksFor(annotations(SIDECAR_ANNOTATION)) ? [[PART, annotations(SIDECAR_ANNOTATION)]] : [],
    selecting: (_, reference) => ({ [SIDECAR_ANNOTATION]: reference }),
    content: ({ selector: _, rollout: __, ...spec }) => ({ ...spec, image: collectorImage(spec, settings) }),
    effect: (spec) => [sidecarContainer(spec, settings, []), spec.initContainers, spec.volumes, spec.imagePullSecrets],
    isIn: ({ spec }) => allContainers(spec).some(({ name }) => name === SIDECAR_NAME),
    inject: (pod, context) => injectSidecar(pod, injector, settings, context),
  }
  return injector
}

async function injectSidecar(
  pod: Draft,
  injector: Injector<Collector>,
  settings: Settings,
  context: MutationContext,
): Promise<Draft> {
  const value = (await annotationsFor(pod.metadata, injector, context))(SIDECAR_ANNOTATION)
  if (injector.isIn(pod)) return isFalse(value) && !isCollectorPod(pod) ? withoutSidecar(pod) : pod
  if (!asksFor(value)) return pod

  return attempt('the collector sidecar', pod, context, async ({ metadata, spec }) => {
    const collector = await choose(value, injector, context)
    const { spec: content, stamp } = await contentFor(metadata, PART, collector, injector, context)
    const native = settings.nativeSidecars && compare(await context.kubernetesVersion(), NATIVE_SINCE, '>=')
    const attributes = attributeVariables(context.namespace.name, await ownersOf(metadata, context))
    const sidecar = sidecarContainer(content, settings, attributes)
    const { initContainers = [], volumes = [], imagePullSecrets = [] } = content

    addInitContainers(spec, initContainers)
    if (native) addInitContainers(spec, [{ ...sidecar, restartPolicy: 'Always' }])
    else spec.containers.push(sidecar)
    addVolumes(spec, [...volumes, ...extraVolumes(content)])
    for (const secret of imagePullSecrets) {
      if (!spec.imagePullSecrets?.some((own) => sameJson(own, secret)))
        spec.imagePullSecrets = [...(spec.imagePullSecrets ?? []), secret]
    }
    metadata.labels = { ...metadata.labels, ...sidecarLabels(collector) }
    setStamp(metadata, PART, stamp)
  })
}

/** Its container has the sidecar's name, and a `false` on the namespace must not take that away. */
function isCollectorPod({ spec }: Draft): boolean {
  return spec.volumes?.some(({ name }) => name === CONFIG_VOLUME) ?? false
}

function withoutSidecar(pod: Draft): Draft {
  const isOther = ({ name }: IContainer): boolean => name !== SIDECAR_NAME
  const { [SIDECAR_LABEL]: _, ...labels } = pod.metadata.labels ?? {}
  const { containers, initContainers } = pod.spec
  if (!containers.some(isOther)) return pod
  const metadata = { ...pod.metadata, labels }
  setStamp(metadata, PART)
  return {
    ...pod,
    metadata,
    spec: { ...pod.spec, containers: containers.filter(isOther), initContainers: initContainers?.filter(isOther) },
  }
}

/** The config travels in a variable, since a pod cannot mount a ConfigMap from the collector's namespace. */
function sidecarContainer(spec: CollectorSpec, settings: Settings, attributes: IEnvVar[]): IContainer {
  const { args = [], env = [], ports = [], volumeMounts = [], ...standalone } = container(spec, settings)
  const isSet = (variable: string): boolean => env.some(({ name }) => name === variable)
  // The PodMonitor finds the port by the name that a standalone collector's Service gives it.
  const monitored = spec.observability?.metrics?.enableMetrics && !ports.some(({ name }) => name === MONITORING_PORT)
  return {
    ...standalone,
    args: [...args.filter((arg) => !arg.startsWith('--config=')), `--config=env:${CONFIG_VARIABLE}`],
    env: [
      ...env,
      { name: CONFIG_VARIABLE, value: configFile(spec.config) },
      ...(isSet(ATTRIBUTES) ? [] : attributes.filter(({ name }) => !isSet(name))),
    ],
    ports: ports.map((port) =>
      monitored && port.containerPort === telemetryPort(spec.config) && port.protocol !== 'UDP'
        ? { ...port, name: MONITORING_PORT }
        : port,
    ),
    volumeMounts: volumeMounts.filter(({ name }) => name !== CONFIG_VOLUME),
  }
}

function attributeVariables(namespace: string, owners: OwnerReference[]): IEnvVar[] {
  const value = formatAttributes({
    ...ownerAttributes(
      owners.filter(({ kind }) => kind === 'ReplicaSet' || kind === 'Deployment'),
      true,
    ),
    'k8s.namespace.name': namespace,
    'k8s.pod.name': referenceTo(POD_NAME),
    'k8s.pod.uid': referenceTo(POD_UID),
    'k8s.node.name': referenceTo(NODE_NAME),
  })
  return [POD_NAME, POD_UID, NODE_NAME, { name: ATTRIBUTES, value }]
}
