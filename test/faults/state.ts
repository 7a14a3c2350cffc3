/**
 * A run's state as a flat map from path to value, in a form that two runs can share. What differs by chance, such as a
 * UID, a key or a hash of either, has the `shape` of a placeholder, and is compared by whether it changed.
 */
import { createPrivateKey, X509Certificate } from 'node:crypto'
import { isRecord, sha256 } from '../../src/kube/json.ts'
import { decodeData } from '../../src/kube/secrets.ts'
import { isRolledOut, isWorkload } from '../../src/kube/workloads.ts'
import { parseYaml } from '../../src/kube/yaml.ts'
import { policyOf } from '../../src/runtime/controller/child-policy.ts'

export const BYSTANDER = 'bystander'

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g
const BY_CHANCE = new RegExp(`${UUID.source}|-----BEGIN[\\s\\S]*-----|\\b[\\da-f]{16,}\\b`, 'g')
const WHOLLY_BY_CHANCE =
  /\.(clusterIPs?(\.\d)?|caBundle|id|[\w./-]*(approved-grant|keelson\.dev\/author|token-(id|created)|certificate-(issuer|not-\w+)|release\.generation))$/
/** The ruler's list of files keeps the UIDs that its rules had when it was made. */
const RULE_FILES = /-ruler\.spec\..*\.items\.\d+\.(key|path)$/
const TIMES = /\.(lastTransitionTime|lastUpdateTime|lastResync|creationTimestamp|created|updated)$/

/** Marks a value for which nothing but its changes can be compared. */
class Opaque {
  constructor(value, shape = '<by chance>') {
    Object.assign(this, { value, shape })
  }
}

/** @param outside what there is beside the cluster's objects, by name */
export function stateOf(ns, objects, outside) {
  const names = new Map(objects.map(({ kind, metadata }) => [metadata.uid, `<${kind} ${metadata.name}>`]))
  const certificates = certificatesIn(objects)
  const shared = anonymizer(ns, objects)
  const state = new Map()
  const add = (path, value) => {
    if (value === undefined || TIMES.test(path)) return
    if (value instanceof Opaque) state.set(shared(path), { raw: value.value, shape: shared(value.shape) })
    else if (typeof value === 'object' && value && Object.keys(value).length > 0)
      for (const [key, inner] of Object.entries(value)) add(`${path}.${key}`, inner)
    else addText(path, typeof value === 'string' ? value : JSON.stringify(value))
  }
  const addText = (path, text) => {
    // A reference by UID counts as the name of the live object, so one to an object that has gone stands out.
    const raw = RULE_FILES.test(path) ? text : text.replace(UUID, (uid) => names.get(uid) ?? uid)
    const shape = WHOLLY_BY_CHANCE.test(path) ? '<by chance>' : raw.replace(BY_CHANCE, '<by chance>')
    state.set(shared(path).replace(UUID, '<uid>'), { raw, shape: shared(shape) })
  }
  for (const object of objects) add(`${object.kind} ${object.metadata.name}`, viewOf(object, certificates))
  for (const [name, value] of Object.entries(outside)) add(name, value)
  return state
}

/** A stack's uids in Grafana end in a hash of the namespace, and a collector's ConfigMap in one of a config that may have it. */
function anonymizer(ns, objects) {
  const plain = (text) => text.replaceAll(ns, 'NAMESPACE').replace(/\b(logs|loki|stack)-[\da-f]{12}\b/g, '$1-HASH')
  const hashed = /(?<=-collector-)[\da-f]{8}\b/g
  const hashes = new Map(
    objects
      .filter(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name.match(hashed))
      .map(({ metadata, data }) => [metadata.name.slice(-8), sha256(plain(JSON.stringify(data))).slice(0, 8)]),
  )
  return (text) => plain(text).replace(hashed, (hash) => hashes.get(hash) ?? hash)
}

function viewOf(object, certificates) {
  const { uid, resourceVersion, labels, annotations, finalizers, ownerReferences, deletionTimestamp } = object.metadata
  if (object.metadata.name.startsWith(BYSTANDER)) return { uid: new Opaque(uid), version: new Opaque(resourceVersion) }
  const { 'deployment.kubernetes.io/revision': _, ...notes } = annotations ?? {}
  return {
    ...object,
    uid: new Opaque(uid),
    metadata: { labels, annotations: notes, finalizers, ownerReferences, deleting: deletionTimestamp && true },
    data: object.kind === 'Secret' ? secretView(object, certificates) : (rulesView(object) ?? object.data),
    status: isWorkload(object) ? { rolledOut: isRolledOut(object) } : statusView(object),
  }
}

/** A rule that is made again shares a file of its tenant, so that the ruler need not restart. What counts is which groups run. */
function rulesView({ kind, metadata, data = {} }) {
  if (kind !== 'ConfigMap' || !/-rules-\d+$/.test(metadata.name)) return undefined
  const groups = Object.values(data).flatMap((text) => parseYaml(text).groups)
  return groups
    .map(({ name, ...group }) => JSON.stringify({ name: name.replace(/^\w+Rule\/[^/]+\/[^/]+\//, ''), ...group }))
    .sort()
}

/** Only our resources' statuses count: the others are Kubernetes' own work. */
function statusView({ apiVersion, metadata, status }) {
  if (!status || !/grafana|opentelemetry|dapr|keelson/.test(apiVersion)) return undefined
  const isCurrent = (generation) => generation === metadata.generation
  const conditions = (status.conditions ?? [])
    // A LokiStack keeps a condition for each state that it has ever been in.
    .filter(({ type, status }) => status !== 'False' || type === 'Ready')
    .map((condition) => [condition.type, { ...condition, observedGeneration: isCurrent(condition.observedGeneration) }])
  return {
    ...sorted(status),
    observedGeneration: isCurrent(status.observedGeneration),
    conditions: Object.fromEntries(conditions),
  }
}

/** Lists of names are in the order of arrival, and a Deployment's pods have random ones. */
function sorted(value) {
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, sorted(inner)]))
  if (!Array.isArray(value) || value.some((item) => typeof item !== 'string')) return value
  return value.map((name) => name.replace(/-[a-z\d]{6,10}-[a-z\d]{5}$/, '-<pod>')).sort()
}

function secretView(secret, certificates) {
  const data = decodeData(secret.data)
  const viewOfKey = (key, value) => {
    if (value.startsWith('-----BEGIN CERTIFICATE')) {
      const certificate = new X509Certificate(value)
      const issuer = certificates.find((other) => other.ca && certificate.verify(other.publicKey))
      return new Opaque(value, `<certificate from ${issuer ? 'a stored' : 'a lost'} authority>`)
    }
    if (value.includes('PRIVATE KEY-----')) {
      const privateKey = createPrivateKey(value)
      const fits = certificates.some((certificate) => certificate.checkPrivateKey(privateKey))
      return new Opaque(value, `<key of ${fits ? 'a stored' : 'no'} certificate>`)
    }
    return policyOf(secret).generated || key === 'token' ? new Opaque(value) : value
  }
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, viewOfKey(key, value)]))
}

function certificatesIn(objects) {
  return objects
    .filter(({ kind }) => kind === 'Secret')
    .flatMap(({ data }) => Object.values(decodeData(data)))
    .filter((value) => value.startsWith('-----BEGIN CERTIFICATE'))
    .map((pem) => new X509Certificate(pem))
}

/**
 * How a step's outcome differs from the expected one. Each is a state `before` and `after`.
 *
 * @param mayChange paths whose value may be new although the expected one is not
 */
export function differences(expected, actual, mayChange = () => false) {
  const hasChanged = ({ before, after }, path) => before.has(path) && before.get(path).raw !== after.get(path).raw
  return [...new Set([...expected.after.keys(), ...actual.after.keys()])].sort().flatMap((path) => {
    const [wanted, found] = [expected, actual].map(({ after }) => after.get(path)?.shape)
    if (wanted !== found) return `${path}: ${contrast(wanted, found)}`
    const [shouldChange, didChange] = [hasChanged(expected, path), hasChanged(actual, path)]
    if (shouldChange === didChange || mayChange(path)) return []
    return `${path}: ${didChange ? 'was replaced, and should have stayed' : 'stayed, and should have changed'}`
  })
}

function contrast(wanted, found) {
  const common = [...(wanted ?? '')].findIndex((character, index) => character !== found?.[index])
  const from = Math.max(0, common - 80)
  const show = (text) => (text === undefined ? 'nothing' : JSON.stringify(text.slice(from, from + 300)))
  return `expected ${show(wanted)}, found ${show(found)}`
}
