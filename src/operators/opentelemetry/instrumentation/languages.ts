import { INSTRUMENTATION_PREFIX } from '../injection/annotations.ts'
import { copyAgent, homeOf } from './delivery.ts'
import { go } from './go.ts'
import type { Agent, Language, Target } from './language.ts'
import { apacheHttpd, nginx } from './web-servers.ts'

const JAVA = homeOf('java')
const NODEJS = homeOf('nodejs')
const PYTHON = homeOf('python')
const DOTNET = homeOf('dotnet')

const javaMount = ({ container }: Target): string => `${JAVA}-${container.name}`

const java: Language = {
  name: 'java',
  agent: { field: 'java', setting: 'Java', requests: { cpu: '50m', memory: '64Mi' }, breakingVersion: '2.0.0' },
  deliver: (target) =>
    copyAgent('java', target, {
      command: ['cp', '/javaagent.jar', `${JAVA}/javaagent.jar`],
      mountPath: javaMount(target),
      extensions: target.spec.java?.extensions,
    }),
  variables(target) {
    const mount = javaMount(target)
    const extensions = target.spec.java?.extensions?.length ? ` -Dotel.javaagent.extensions=${mount}/extensions` : ''
    return [{ name: 'JAVA_TOOL_OPTIONS', options: `-javaagent:${mount}/javaagent.jar${extensions}` }]
  },
}

const nodejs: Language = {
  name: 'nodejs',
  agent: { field: 'nodejs', setting: 'Nodejs', requests: { cpu: '50m', memory: '128Mi' } },
  deliver: (target) => copyAgent('nodejs', target, { command: ['cp', '-r', '/autoinstrumentation/.', NODEJS] }),
  variables: () => [
    { name: 'NODE_OPTIONS', options: `--require ${NODEJS}/autoinstrumentation.js` },
    { name: 'OTEL_METRICS_EXPORTER', value: 'otlp' },
  ],
}

const python: Language = {
  name: 'python',
  agent: { field: 'python', setting: 'Python', requests: { cpu: '50m', memory: '64Mi' } },
  deliver(target) {
    const builds = { glibc: '/autoinstrumentation/.', musl: '/autoinstrumentation-musl/.' }
    copyAgent('python', target, { command: ['cp', '-r', build(target, 'otel-python-platform', builds), PYTHON] })
  },
  searchPaths: () => [
    { name: 'PYTHONPATH', first: `${PYTHON}/opentelemetry/instrumentation/auto_instrumentation`, last: PYTHON },
  ],
  variables: () => [
    { name: 'OTEL_EXPORTER_OTLP_PROTOCOL', value: 'http/protobuf' },
    { name: 'OTEL_TRACES_EXPORTER', value: 'otlp' },
    { name: 'OTEL_METRICS_EXPORTER', value: 'otlp' },
    { name: 'OTEL_LOGS_EXPORTER', value: 'otlp' },
  ],
}

const dotnet: Language = {
  name: 'dotnet',
  agent: { field: 'dotnet', setting: 'Dotnet', requests: { cpu: '50m', memory: '128Mi' }, breakingVersion: '1.3.0' },
  installedIf: 'OTEL_DOTNET_AUTO_HOME',
  deliver: (target) => copyAgent('dotnet', target, { command: ['cp', '-r', '/autoinstrumentation/.', DOTNET] }),
  variables(target) {
    const native = build(target, 'otel-dotnet-auto-runtime', { 'linux-x64': 'linux', 'linux-musl-x64': 'linux-musl' })
    return [
      { name: 'CORECLR_ENABLE_PROFILING', value: '1' },
      { name: 'CORECLR_PROFILER', value: '{918728DD-259F-4A6A-AC2B-B85E1B658318}' },
      { name: 'CORECLR_PROFILER_PATH', value: `${DOTNET}/${native}/OpenTelemetry.AutoInstrumentation.Native.so` },
      { name: 'DOTNET_STARTUP_HOOKS', last: `${DOTNET}/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll` },
      { name: 'DOTNET_ADDITIONAL_DEPS', last: `${DOTNET}/AdditionalDeps` },
      { name: 'OTEL_DOTNET_AUTO_HOME', value: DOTNET },
      { name: 'DOTNET_SHARED_STORE', last: `${DOTNET}/store` },
    ]
  },
}

/** In the order in which they are injected. */
export const LANGUAGES: Language[] = [java, nodejs, python, dotnet, go, apacheHttpd, nginx, { name: 'sdk' }]

export const AGENTS: (Agent & { name: string })[] = LANGUAGES.flatMap(({ name, agent }) =>
  agent ? [{ name, ...agent }] : [],
)

/** What an annotation picks from the builds of an agent. The first is the default. */
function build({ annotation }: Target, key: string, builds: Record<string, string>): string {
  const wanted = annotation(key)
  const [, found] = Object.entries(builds).find(([name]) => !wanted || name === wanted) ?? []
  if (!found) throw new Error(`${INSTRUMENTATION_PREFIX}${key} must be ${Object.keys(builds).join(' or ')}`)
  return found
}
