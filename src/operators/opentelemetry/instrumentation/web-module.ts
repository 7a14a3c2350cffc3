import { posix } from 'node:path'
import { compareText, fromField } from 'keelson/kube'
import type { IContainer, IEnvVar } from 'kubernetes-models/v1'
import { referenceTo } from '../injection/attributes.ts'
import { addInitContainers, addMounts, addVolumes } from '../injection/draft.ts'
import { agentVolume, initContainerBase, scratchVolume } from './delivery.ts'
import type { Target } from './language.ts'
import { ADDRESSES, Variables } from './variables.ts'

export const MODULE_HOME = '/opt/opentelemetry-webserver/agent'
export const COPIED_CONFIG = '/opt/opentelemetry-webserver/source-conf'
export const CLONE_NAME = 'otel-agent-source-container-clone'

export interface WebServer {
  name: string
  configDir: string
  /** What `script` writes in that folder. A mount of the user's there would hide it. */
  edits: string[]
  /** Copies the folder, in the application's image. */
  copy: Pick<IContainer, 'command' | 'args'>
  attrs?: IEnvVar[]
  directivePrefix: string
  /** The module's own file in that folder, and its lines. They reach the container in `configVariable`. */
  moduleFile: string
  moduleConfig(directives: string[]): string[]
  configVariable: string
  instanceVariable: string
  /** Runs in the copy, in the agent's image. What a user wrote arrives as `$1`, so the shell never parses it. */
  script: string[]
  argument: string
}

const POD_PLACEHOLDER = '<<SID-PLACEHOLDER>>'
const LOGGING = `${MODULE_HOME}/conf/opentelemetry_sdk_log4cxx.xml`
const INSTALL = [
  'set -e',
  `cp -r /opt/opentelemetry/* ${MODULE_HOME}`,
  `sed 's|__agent_log_dir__|${MODULE_HOME}/logs|g' ${LOGGING}.template > ${LOGGING}`,
  `cd ${COPIED_CONFIG}`,
]

/**
 * A web server loads the agent from its configuration. One init container copies that out of the application's image, a
 * second adds the module, and the result is mounted over the original. Further targets get only variables.
 */
export function attachModule(target: Target, server: WebServer): void {
  const { pod, container, agent } = target
  if (!target.isFirst) return
  const files = { name: `otel-${server.name}-agent`, mountPath: MODULE_HOME }
  const config = { name: `otel-${server.name}-conf-dir`, mountPath: COPIED_CONFIG }
  const { volumeMounts = [] } = container

  const clone: IContainer = {
    ...initContainerBase(target),
    ...server.copy,
    // A pod may have both servers.
    name: pod.initContainers?.some(({ name }) => name === CLONE_NAME) ? `${CLONE_NAME}-${server.name}` : CLONE_NAME,
    image: container.image,
    imagePullPolicy: container.imagePullPolicy,
    env: structuredClone(container.env),
    envFrom: container.envFrom,
    volumeMounts: [...volumeMounts, config],
  }
  const attach: IContainer = {
    ...initContainerBase(target),
    name: `otel-agent-attach-${server.name}`,
    command: ['/bin/sh', '-c'],
    args: [[...INSTALL, writeModuleConfig(server), ...server.script].join('\n'), '--', server.argument],
    volumeMounts: [files, config],
  }
  const shared = [...(agent.env ?? []), ...(target.spec.env ?? []), ...ADDRESSES.toReversed()]
  new Variables(attach).add(...shared, ...settings(target, server), fromField(server.instanceVariable, 'metadata.name'))
  addInitContainers(pod, [clone, attach])
  addVolumes(pod, [scratchVolume(config.name, agent), agentVolume(files.name, agent)])

  const replaced = ['', ...server.edits].map((path) => posix.resolve(server.configDir, path))
  container.volumeMounts = volumeMounts.filter(({ mountPath }) => !replaced.includes(posix.resolve('/', mountPath)))
  addMounts(container, [files, { name: config.name, mountPath: server.configDir }])
}

function writeModuleConfig({ moduleFile, configVariable, instanceVariable }: WebServer): string {
  const named = `sed "s/${POD_PLACEHOLDER}/$${instanceVariable}/g"`
  return `mkdir -p ${posix.dirname(moduleFile)}\nprintf '%s\\n' "$${configVariable}" | ${named} > ${moduleFile}`
}

/** The module's file, after the variables that it refers to. */
function settings({ spec, serviceName, namespace }: Target, server: WebServer): IEnvVar[] {
  const sources: IEnvVar[] = []
  const ours = {
    Enabled: 'ON',
    OtelSpanExporter: 'otlp',
    OtelExporterEndpoint: quoted(spec.exporter?.endpoint?.trim() || 'http://localhost:4317/'),
    ServiceName: quoted(serviceName),
    ServiceNamespace: namespace,
    ServiceInstanceId: POD_PLACEHOLDER,
    ResolveBackends: 'ON',
    TraceAsError: 'ON',
  }
  const directives = new Map(Object.entries(ours).map(([name, value]) => [server.directivePrefix + name, value]))
  for (const { name, value = '', valueFrom } of server.attrs ?? []) {
    const source = { name: `OTEL_ATTR_${name}`, valueFrom }
    if (valueFrom) sources.push(source)
    directives.set(name, valueFrom ? referenceTo(source) : value.trim())
  }
  const lines = [...directives].sort(([a], [b]) => compareText(a, b)).map((directive) => directive.join(' '))
  return [...sources, { name: server.configVariable, value: server.moduleConfig(lines).join('\n') }]
}

/** One argument of a directive, for either server. */
function quoted(text: string): string {
  return /[\s"'\\;#{}]/.test(text) ? `"${text.replace(/\s/g, ' ').replace(/["\\]/g, '\\$&')}"` : text
}
