import type { RenderContext } from 'keelson'
import type { Workload } from 'keelson/kube'
import {
  ConfigMap,
  Deployment,
  fromField,
  type KubeObject,
  make,
  type ObjectMeta,
  Service,
  ServiceAccount,
  type StringMap,
  sha256,
  toYaml,
  withSortedKeys,
} from 'keelson/kube'
import type { IContainer, IServiceSpec } from 'kubernetes-models/v1'
import type { BridgeSpec, OpAMPBridge } from '../api/bridge.ts'
import { componentLabels, inheritedMetadata, withFilteredMetadata } from '../labels.ts'
import { dnsName } from '../names.ts'
import {
  CONFIG_DIR,
  configVolume,
  environment,
  limitVariables,
  namedAccount,
  podSettings,
  pullPolicy,
  rolling,
} from '../pods.ts'
import type { Settings } from '../settings.ts'

const CONTAINER_NAME = 'opamp-bridge-container'
const CONFIG_VOLUME = 'opamp-bridge-internal'
const CONFIG_FILE = 'remoteconfiguration.yaml'

export const SERVICE_PORT = { name: 'opamp-bridge', port: 80, targetPort: 8080 }

export function selectorLabels(bridge: OpAMPBridge): StringMap {
  return componentLabels(bridge, 'opentelemetry-opamp-bridge')
}

export async function bridgeChildren(
  resource: OpAMPBridge,
  settings: Settings,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  const bridge = withFilteredMetadata(resource, settings)
  const metadata = inheritedMetadata(bridge, dnsName`${bridge.metadata.name}-opamp-bridge`, selectorLabels(bridge))
  const config = configFile(bridge.spec)
  return [
    make(ConfigMap, metadata, { data: { [CONFIG_FILE]: config } }),
    bridge.spec.serviceAccount ? namedAccount(bridge.spec.serviceAccount, context) : make(ServiceAccount, metadata, {}),
    await rolling(deployment(bridge, metadata, config, settings), [], context),
    service(bridge, metadata),
  ]
}

function configFile(spec: BridgeSpec): string {
  const { endpoint, tls, headers, proxy, capabilities, componentsAllowed, description } = spec
  const config = { endpoint: endpoint.trim(), tls, headers, proxy, capabilities, componentsAllowed, description }
  // The text's hash restarts the pod, so the order in which keys arrived must not show in it.
  return toYaml(withSortedKeys(config))
}

function deployment(bridge: OpAMPBridge, metadata: ObjectMeta, config: string, settings: Settings): Workload {
  const { spec } = bridge
  const annotations = {
    ...spec.podAnnotations,
    ...metadata.annotations,
    'opentelemetry-opampbridge-config/hash': sha256(config),
  }
  return make(Deployment, metadata, {
    spec: {
      replicas: spec.replicas,
      selector: { matchLabels: selectorLabels(bridge) },
      template: {
        metadata: { labels: metadata.labels, annotations },
        spec: {
          serviceAccountName: spec.serviceAccount || metadata.name,
          containers: [container(spec, settings)],
          volumes: [configVolume(CONFIG_VOLUME, metadata.name, CONFIG_FILE), ...(spec.volumes ?? [])],
          ...podSettings(spec),
        },
      },
    },
  })
}

function container(spec: BridgeSpec, settings: Settings): IContainer {
  const ours = [fromField('OTELCOL_NAMESPACE', 'metadata.namespace'), ...limitVariables(CONTAINER_NAME)]
  const probe = { httpGet: { path: '/healthz', port: 'healthz' } }
  return {
    name: CONTAINER_NAME,
    image: spec.image || settings.operatorOpampBridgeImage,
    imagePullPolicy: pullPolicy(spec),
    env: environment(spec.env, ours, settings),
    envFrom: spec.envFrom,
    ports: [
      { name: 'opamp', containerPort: SERVICE_PORT.targetPort },
      { name: 'healthz', containerPort: 8081 },
    ],
    volumeMounts: [{ name: CONFIG_VOLUME, mountPath: CONFIG_DIR }, ...(spec.volumeMounts ?? [])],
    resources: spec.resources,
    securityContext: spec.securityContext,
    livenessProbe: probe,
    readinessProbe: probe,
  }
}

/** As under the Go operator, it gets none of the resource's annotations. */
function service(bridge: OpAMPBridge, { name, labels }: ObjectMeta): KubeObject {
  const { ports = [], ipFamilies, ipFamilyPolicy } = bridge.spec
  const spec = {
    selector: selectorLabels(bridge),
    ports: [...ports, SERVICE_PORT],
    ipFamilies,
    ipFamilyPolicy: ipFamilyPolicy || undefined,
  } as IServiceSpec
  return make(Service, { name, labels }, { spec })
}
