import * as z from 'zod'
import { anyObject, type Call, orZero, Reply, type Routes, refuse, text, textMap, withoutEmpty } from '../api/call.ts'
import { fingerprint } from '../api/identity.ts'
import type { Database, Stamp } from '../database.ts'
import { SERVED_KINDS, type ServedKind, versionsOf } from './kinds.ts'

const NAMESPACE = 'default'
const FOLDER_ANNOTATION = 'grafana.app/folder'
const VERBS = ['create', 'delete', 'get', 'list', 'update']
const COLLECTION = '/apis/:group/:version/namespaces/:namespace/:plural'

const Sent = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({
    name: z.string().min(1),
    namespace: text,
    resourceVersion: text,
    labels: textMap,
    annotations: textMap,
  }),
  spec: orZero(anyObject, {}),
})

/** Grafana's Kubernetes-style API. */
export const objectRoutes: Routes = {
  'GET /apis': (db) => ({
    kind: 'APIGroupList',
    apiVersion: 'v1',
    groups: SERVED_KINDS.map((kind) => groupView(kind, db)),
  }),
  'GET /apis/:group/:version'(_db, call) {
    const { kind, plural } = kindInGroup(call)
    const resources = [{ name: plural, singularName: kind.toLowerCase(), namespaced: true, kind, verbs: VERBS }]
    return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion: apiVersionOf(call), resources }
  },
  [`GET ${COLLECTION}`](db, call) {
    const served = kindOf(call)
    const items = [...served.table(db)].map(([name, stored]) => view(call, name, stored))
    return { kind: `${served.kind}List`, apiVersion: apiVersionOf(call), metadata: {}, items }
  },
  [`POST ${COLLECTION}`](db, call) {
    const sent = call.body(Sent)
    const { name } = sent.metadata
    if (kindOf(call).table(db).has(name)) fail(409, 'AlreadyExists', `"${name}" already exists`)
    return new Reply(201, save(db, call, sent))
  },
  [`GET ${COLLECTION}/:name`]: (db, call) => view(call, call.param('name'), find(db, call)),
  [`PUT ${COLLECTION}/:name`](db, call) {
    const sent = call.body(Sent)
    const { name, resourceVersion } = sent.metadata
    if (name !== call.param('name')) fail(400, 'BadRequest', 'the name of the object does not match the URL')
    const stored = find(db, call)
    if (resourceVersion && resourceVersion !== stored.resourceVersion)
      fail(409, 'Conflict', 'the object has been modified; please apply your changes to the latest version')
    return save(db, call, sent)
  },
  [`DELETE ${COLLECTION}/:name`](db, call) {
    const [served, name] = [kindOf(call), call.param('name')]
    find(db, call)
    served.checkRemoval?.(db, name)
    served.table(db).delete(name)
    return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success' }
  },
}

function fail(code: number, reason: string, message: string): never {
  refuse(code, message, { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', reason, code })
}

function apiVersionOf(call: Call): string {
  return `${call.param('group')}/${call.param('version')}`
}

function kindInGroup(call: Call): ServedKind {
  const served = SERVED_KINDS.find(({ group }) => group === call.param('group'))
  return served?.versions.includes(call.param('version')) ? served : fail(404, 'NotFound', 'no such group or version')
}

function kindOf(call: Call): ServedKind {
  const served = kindInGroup(call)
  if (served.plural !== call.param('plural')) fail(404, 'NotFound', 'no such resource')
  if (call.param('namespace') !== NAMESPACE) fail(403, 'Forbidden', 'the namespace belongs to another organization')
  return served
}

function find(db: Database, call: Call): Stamp {
  return kindOf(call).table(db).get(call.param('name')) ?? fail(404, 'NotFound', `"${call.param('name')}" not found`)
}

function save(db: Database, call: Call, { apiVersion, kind, metadata, spec }: z.output<typeof Sent>): object {
  const served = kindOf(call)
  if (apiVersion !== apiVersionOf(call) || kind !== served.kind || (metadata.namespace || NAMESPACE) !== NAMESPACE)
    fail(400, 'BadRequest', 'the type or namespace of the object does not match the URL')
  const { [FOLDER_ANNOTATION]: folderUid = '', ...annotations } = metadata.annotations
  const stored = served.save(
    db,
    metadata.name,
    { spec, folderUid },
    { version: call.param('version'), user: call.user },
  )
  return view(call, metadata.name, Object.assign(stored, { labels: metadata.labels, annotations }))
}

function view(call: Call, name: string, stored: Stamp): object {
  const served = kindOf(call)
  const { spec, folderUid } = served.read(stored)
  const metadata = {
    name,
    namespace: NAMESPACE,
    uid: fingerprint(stored.id),
    resourceVersion: stored.resourceVersion,
    generation: stored.version,
    creationTimestamp: stored.created,
    labels: { ...stored.labels, 'grafana.app/deprecatedInternalID': String(stored.id) },
    annotations: {
      ...stored.annotations,
      ...withoutEmpty({ [FOLDER_ANNOTATION]: folderUid }),
      'grafana.app/updatedTimestamp': stored.updated,
    },
  }
  return {
    kind: served.kind,
    apiVersion: apiVersionOf(call),
    metadata,
    spec,
    status: served.isBusy ? { health: { checked: Date.now() } } : {},
  }
}

function groupView(served: ServedKind, db: Database): object {
  const { group } = served
  const versions = versionsOf(served, db).map((version) => ({ groupVersion: `${group}/${version}`, version }))
  return { name: group, versions, preferredVersion: versions[0] }
}
