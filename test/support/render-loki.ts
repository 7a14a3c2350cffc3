import { renderOffline } from '../../src/inspect/offline.ts'
import { isKind } from '../../src/kube/objects.ts'
import { decodeData, withEncodedData } from '../../src/kube/secrets.ts'
import { parseYaml } from '../../src/kube/yaml.ts'
import { parseGates } from '../../src/operators/loki/gates.ts'
import { loki } from '../../src/operators/loki/operator.ts'
import { matchesQuery } from '../../src/runtime/cache/reads.ts'
import { formatProblem, InvalidInput, isWarning } from '../../src/runtime/controller/problems.ts'
import { renderResource } from '../../src/runtime/render/render.ts'
import { readResource, validateResource } from '../../src/runtime/render/validate.ts'

export const NOW = new Date('2026-03-10T12:00:00Z')

export const BUCKET = {
  endpoint: 'http://store.example.test:9000',
  bucketnames: 'logs',
  access_key_id: 'picker',
  access_key_secret: 'plum-42',
}

export const STORAGE = {
  secret: { name: 'bucket', type: 's3' },
  schemas: [{ version: 'v13', effectiveDate: '2024-05-01' }],
}

export const RULES_ON = { rules: { enabled: true, selector: {} } }
export const GATEWAY_ON = {
  tenants: {
    mode: 'dynamic',
    authentication: [
      { tenantName: 'pears', tenantId: 'pears', oidc: { secret: { name: 'sign-in' }, issuerURL: 'https://id.test' } },
    ],
    authorization: { opa: { url: 'http://judge.test/allow' } },
  },
}

/** Without TLS, only a stack with `INHERITED` may have this. */
export const PASSTHROUGH = { tenants: { mode: 'passthrough' } }

/** The options for a stack that was running before Keelson closed new ones. */
export const INHERITED = {
  metadata: { annotations: { 'loki.keelson.dev/inherited': '{"name":"orchard","configHash":"","replaces":[]}' } },
}

/** An object in the stack's namespace, unless `metadata` says otherwise. */
export function manifest(apiVersion, kind, name, { metadata, ...body } = {}) {
  return { apiVersion, kind, metadata: { name, namespace: 'farm', ...metadata }, ...body }
}

export const secret = (name, stringData) => manifest('v1', 'Secret', name, { stringData })
export const configMap = (name, data) => manifest('v1', 'ConfigMap', name, { data })
export const namespace = (name, metadata) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } })

/** One of OpenShift's cluster-wide settings. */
export function clusterConfig(kind, body) {
  return { apiVersion: 'config.openshift.io/v1', kind, metadata: { name: 'cluster' }, ...body }
}

export const CLUSTER_DNS = clusterConfig('DNS', { spec: { baseDomain: 'valley.test' } })

/** A pico stack named `orchard` in the namespace `farm`. */
export function lokiStack(spec = {}, { metadata, status, apiVersion = 'loki.grafana.com/v1' } = {}) {
  return manifest(apiVersion, 'LokiStack', 'orchard', {
    metadata,
    spec: { size: '1x.pico', storageClassName: 'plain', storage: STORAGE, ...spec },
    ...(status && { status }),
  })
}

/** Of the gates, only the gateway's is on unless `gates` says otherwise. */
export function lokiController(kind, { gates, settings = {} } = {}) {
  const config = { gates: parseGates({ lokiStackGateway: true, ...gates }), unused: [] }
  return loki.controllers({ ...loki.settings.parse(settings), config }).find((each) => each.for.kind === kind)
}

function inputs({ bucket = BUCKET, others = [] }) {
  return [...(bucket ? [secret('bucket', bucket)] : []), secret('sign-in', { clientID: 'loki' }), ...others]
}

/** Renders the stack with no cluster. `bucket` is the content of its Secret, or null for none. */
export async function renderLoki(spec = {}, options = {}) {
  const { children, warnings, mistakes } = await renderOffline(
    lokiController('LokiStack', options),
    lokiStack(spec, options),
    inputs(options),
    options.now ?? NOW,
  )
  return { ...view(children, warnings), mistakes: mistakes.map(formatProblem) }
}

/** Renders it as a reconcile does, which generates keys. `live` are its existing children, and the caches show `cached` in place of `others`. */
export async function reconcileLoki(spec = {}, options = {}) {
  const { live = [], now = NOW, absentKinds = ['Route'] } = options
  const readsOf = (others) => {
    const objects = [...inputs({ ...options, others }), ...live].map(withEncodedData)
    const list = async (kind, query) => objects.filter((object) => isKind(kind, object) && matchesQuery(query, object))
    const get = async (kind, { name, namespace }) =>
      (await list(kind, { namespace, selector: {} })).findLast(({ metadata }) => metadata.name === name)
    return { get, list }
  }
  const [{ get, list }, server] = [readsOf(options.cached ?? options.others), readsOf(options.others)]
  const unavailable = ({ kind }) =>
    absentKinds.includes(kind) ? { cause: 'absent', message: `no ${kind}` } : undefined
  const world = {
    now,
    source: 'reconcile',
    get,
    list,
    getUncached: server.get,
    current: get,
    unavailable,
    children: live,
  }

  const controller = lokiController('LokiStack', options)
  const resource = readResource(controller, lokiStack(spec, options))
  const problems = []
  validateResource(controller, resource, { now, warnings: problems })
  const { children, ...plan } = await renderResource(controller, resource, world, problems)
  const rendered = children.map(({ object }) => object)
  const blocking = problems.filter((problem) => !isWarning(problem))
  return { ...plan, blocking, ...view(rendered, problems.filter(isWarning)) }
}

/** The reason and the message with which a reconcile degrades the stack, or `accepted`. */
export async function refusal(spec, options) {
  const { blocking } = await reconcileLoki(spec, options).catch((error) => {
    if (!(error instanceof InvalidInput)) throw error
    return { blocking: error.problems }
  })
  return blocking[0] ? `${blocking[0].reason} ${blocking.map(formatProblem).join('; ')}` : 'accepted'
}

/** What Loki does to its config's text before it parses it. A variable that is not set is empty. */
function expand(text, variables) {
  return text.replace(/\$\$|\\[\\/]|\$\{([^}]*)\}/g, (match, name) =>
    name === undefined ? match[1] : (variables[name] ?? ''),
  )
}

function view(children, warnings) {
  const all = (kind) => children.filter((object) => object.kind === kind)
  const child = (kind, name) => all(kind).find(({ metadata }) => metadata.name === name)
  const workloads = children.filter(({ spec }) => spec?.template)
  const workload = (component) => workloads.find(({ metadata }) => metadata.name === `orchard-${component}`)
  const pod = (component) => workload(component).spec.template
  const container = (component) => pod(component).spec.containers[0]
  const files = () => child('ConfigMap', 'orchard-config').data
  return {
    children,
    all,
    child,
    names: (kind) =>
      all(kind)
        .map(({ metadata }) => metadata.name)
        .sort(),
    components: workloads.map(({ metadata }) => metadata.name.replace('orchard-', '')).sort(),
    workload,
    pod,
    container,
    /** A variable from a Secret reads `secret/key`, and one from the pod is its field's path. */
    env: (component) =>
      Object.fromEntries(
        (container(component).env ?? []).map(({ name, value, valueFrom: from }) => [
          name,
          value ?? from.fieldRef?.fieldPath ?? `${from.secretKeyRef.name}/${from.secretKeyRef.key}`,
        ]),
      ),
    volumeAt(component, path) {
      const mount = container(component).volumeMounts?.find(({ mountPath }) => mountPath === path)
      return pod(component).spec.volumes?.find(({ name }) => name === mount?.name)
    },
    trigger: (component, name) => pod(component).metadata.annotations[`loki.grafana.com/${name}`],
    secretData: (name) => decodeData(child('Secret', name).data),
    /** The config as Loki reads it. Without `variables`, each reads `<NAME>`. */
    config: (variables = new Proxy({}, { get: (_, name) => `<${name}>` })) =>
      parseYaml(expand(files()['config.yaml'], variables)),
    overrides: () => parseYaml(files()['runtime-config.yaml']).overrides,
    warnings: warnings.map(formatProblem),
    warningReasons: warnings.flatMap(({ reason }) => reason ?? []),
  }
}

/** The components whose pods differ between two renderings. */
export function rolled(before, after) {
  return after.components.filter((name) => JSON.stringify(before.pod(name)) !== JSON.stringify(after.pod(name)))
}
