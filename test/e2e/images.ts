import manifest from '../../package.json' with { type: 'json' }
import { DEFAULT_CHART_VERSION } from '../../src/operators/dapr/settings.ts'
import { GRAFANA_VERSION } from '../../src/operators/grafana/settings.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { flagOf } from '../../src/runtime/controller/operator.ts'

const DEFAULTS = Object.assign({}, ...OPERATORS.map(({ settings }) => settings.parse({})))

/** An image that Keelson chooses. Its default is Keelson's own, so that the suite also shows that one to exist. */
const deployed = (setting, what) => [DEFAULTS[setting], what, flagOf(setting)]
const dapr = (name) => [`ghcr.io/dapr/${name}:${DEFAULT_CHART_VERSION}`, `Dapr's ${name}`]

/** Each has a flag `--NAME-image`. An entry is the default, what it is, and the flag of `keelson run` that sets it. */
export const IMAGES = {
  keelson: [`${manifest.name}:${manifest.version}`, 'built from the Dockerfile'],
  previous: [`${manifest.name}:previous`, "built from the last release's Dockerfile"],
  loki: deployed('lokiImage', 'Loki'),
  gateway: deployed('lokiGatewayImage', "Loki's gateway"),
  collector: deployed('collectorImage', 'the core collector'),
  agent: deployed('stackAgentImage', "the collector's k8s distribution"),
  allocator: deployed('targetAllocatorImage', 'the target allocator'),
  'java-agent': deployed('autoInstrumentationJavaImage', 'the agent for Java'),
  'nodejs-agent': deployed('autoInstrumentationNodejsImage', 'the agent for Node.js'),
  'python-agent': deployed('autoInstrumentationPythonImage', 'the agent for Python'),
  java: ['docker.io/library/eclipse-temurin:21-jdk', 'with the java of a JDK on its PATH'],
  nodejs: ['docker.io/library/node:22-bookworm-slim', 'with node on its PATH'],
  python: ['docker.io/library/python:3.13-slim', 'with python3 on its PATH, and glibc'],
  s3: ['docker.io/chrislusf/seaweedfs:4.18', 'with weed on its PATH. Not used with --s3-endpoint'],
  prometheus: ['quay.io/prometheus/prometheus:v3.13.1', 'with /bin/promtool'],
  'prometheus-operator': ['quay.io/prometheus-operator/prometheus-operator:v0.93.0', 'turns monitors into its config'],
  'config-reloader': ['quay.io/prometheus-operator/prometheus-config-reloader:v0.93.0', "that operator's sidecar"],
  alertmanager: ['quay.io/prometheus/alertmanager:v0.33.1', 'Alertmanager'],
  grafana: [`docker.io/grafana/grafana:${GRAFANA_VERSION}`, 'Grafana'],
  'dapr-operator': dapr('operator'),
  'dapr-sentry': dapr('sentry'),
  'dapr-injector': dapr('injector'),
  'dapr-placement': dapr('placement'),
  'dapr-scheduler': dapr('scheduler'),
  daprd: dapr('daprd'),
}

export function imageFlags(images) {
  return Object.entries(IMAGES).flatMap(([name, [, , flag]]) => (flag ? [`${flag}=${images[name]}`] : []))
}
