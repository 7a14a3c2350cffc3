import { fromField } from 'keelson/kube'
import type { IContainer, IEnvVar, IPodSpec, IProbe, ISecurityContext } from 'kubernetes-models/v1'
import type { GrafanaSpec } from '../api/grafana.ts'
import { adminVariables } from './admin-secret.ts'
import type { Blueprint } from './blueprint.ts'
import { INI_FILE } from './config.ts'
import { ALERT_PORT, HTTP_PORT_NAME, httpPort, PATHS, scheme } from './server.ts'
import { imageOf } from './version.ts'

export const CONTAINER_NAME = 'grafana'
export const DATA_VOLUME = 'grafana-data'
export const LOGS_VOLUME = 'grafana-logs'
const TMP_VOLUME = 'grafana-tmp'
const USER = 10_001

export interface PodInputs {
  configHash: string
  plugins: string
  /** There, a pod is given its user, and one that names another is refused. */
  onOpenShift: boolean
}

export function healthProbe(spec: GrafanaSpec): IProbe {
  return {
    httpGet: { path: '/api/health', port: httpPort(spec), scheme: scheme(spec) === 'https' ? 'HTTPS' : 'HTTP' },
    periodSeconds: 10,
    timeoutSeconds: 3,
    successThreshold: 1,
    failureThreshold: 1,
  }
}

/** Grafana's container, but for its mounts and its security context. */
export function grafanaContainer(blueprint: Blueprint, env: IEnvVar[]): IContainer {
  const { spec } = blueprint
  return {
    name: CONTAINER_NAME,
    image: imageOf(spec.version ?? ''),
    imagePullPolicy: 'IfNotPresent',
    args: [`-config=/etc/grafana/${INI_FILE}`],
    ports: [
      { name: HTTP_PORT_NAME, containerPort: httpPort(spec), protocol: 'TCP' },
      { name: ALERT_PORT.name, containerPort: ALERT_PORT.number, protocol: 'TCP' },
    ],
    env: [...env, ...adminVariables(blueprint)],
    resources: { requests: { cpu: '100m', memory: '256Mi' }, limits: { memory: '1Gi' } },
    readinessProbe: healthProbe(spec),
  }
}

/** The order of every list is that of the operator that we replace, so that a takeover restarts nothing. */
export function defaultPod(blueprint: Blueprint, { configHash, plugins, onOpenShift }: PodInputs): IPodSpec {
  const { names, spec } = blueprint
  const isSecured = (part: string): boolean => ![part, 'All'].includes(spec.disableDefaultSecurityContext ?? '')
  const container: IContainer = {
    ...grafanaContainer(blueprint, [
      { name: 'CONFIG_HASH', value: configHash },
      { name: 'GF_INSTALL_PLUGINS', value: plugins },
      fromField('POD_IP', 'status.podIP'),
    ]),
    volumeMounts: [
      { name: names.ini, mountPath: `/etc/grafana/${INI_FILE}`, subPath: INI_FILE },
      { name: DATA_VOLUME, mountPath: PATHS.data },
      { name: LOGS_VOLUME, mountPath: PATHS.logs },
      { name: TMP_VOLUME, mountPath: '/tmp' },
    ],
    securityContext: isSecured('Container') ? unprivileged(onOpenShift) : undefined,
  }
  return {
    serviceAccountName: names.account,
    securityContext: isSecured('Pod') ? { seccompProfile: { type: 'RuntimeDefault' } } : undefined,
    containers: [container],
    volumes: [
      { name: names.ini, configMap: { name: names.ini } },
      ...[LOGS_VOLUME, DATA_VOLUME, TMP_VOLUME].map((name) => ({ name, emptyDir: {} })),
    ],
  }
}

function unprivileged(onOpenShift: boolean): ISecurityContext {
  return {
    runAsNonRoot: true,
    ...(!onOpenShift && { runAsUser: USER, runAsGroup: USER }),
    privileged: false,
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
  }
}
