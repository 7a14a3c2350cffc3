import * as z from 'zod'
import { dig, isRecord } from '../../../kube/json.ts'
import { anyObject, flag, type Provenance, Reply, type Routes, refuse, text, withoutEmpty } from '../api/call.ts'
import { sortedBy, uidOrNew } from '../api/identity.ts'
import type { Database } from '../database.ts'
import { checkProvenance } from './guards.ts'
import { INTEGRATIONS, type Integration } from './integrations.ts'
import { DEFAULT_EMAIL, defaultContactPoint, routings } from './references.ts'

const Fields = z.object({
  uid: text,
  name: z.string().min(1),
  type: text,
  settings: anyObject,
  disableResolveMessage: flag,
})

/** The receivers that share a name make up a contact point. */
export interface Receiver extends z.output<typeof Fields> {
  provenance: Provenance
}

const REDACTED = '[REDACTED]'

export const contactPointRoutes: Routes = {
  'GET /api/v1/provisioning/contact-points': (db, { query }) =>
    sortedBy(db.receivers.values(), ({ name, uid }) => `${name}\0${uid}`)
      .filter(({ name }) => name === (query.get('name') || name))
      .map(view),
  'POST /api/v1/provisioning/contact-points'(db, call) {
    const fields = call.body(Fields)
    const receiver = { ...fields, uid: uidOrNew(fields.uid), provenance: call.provenance }
    checkSettings(receiver)
    const holder = db.receivers.get(receiver.uid)
    if (holder) refuse(409, `a receiver with uid '${holder.uid}' already exists in contact point '${holder.name}'`)
    db.receivers.set(receiver.uid, receiver)
    return new Reply(202, view(receiver))
  },
  'PUT /api/v1/provisioning/contact-points/:uid'(db, call) {
    const fields = call.body(Fields)
    const previous = db.receivers.get(call.param('uid')) ?? refuse(404, 'contact point not found')
    const settings = mapSecrets(fields, (value, path) => (value === REDACTED ? dig(previous.settings, ...path) : value))
    const receiver = { ...fields, settings, uid: previous.uid, provenance: call.provenance }
    checkSettings(receiver)
    checkProvenance(previous, call, 500)
    for (const user of dependentsOf(db, previous)) user.receiver = receiver.name
    db.receivers.set(receiver.uid, receiver)
    return new Reply(202, { message: 'contactpoint updated' })
  },
  'DELETE /api/v1/provisioning/contact-points/:uid'(db, call) {
    const receiver = db.receivers.get(call.param('uid'))
    if (receiver && dependentsOf(db, receiver).length > 0)
      refuse(409, 'Contact point is referenced by a notification policy or an alert rule')
    db.receivers.delete(call.param('uid'))
    return new Reply(202, { message: 'contactpoint deleted' })
  },
}

export function addDefaultReceiver(db: Database): void {
  if (defaultContactPoint(db) !== DEFAULT_EMAIL) return
  const [uid, settings] = [uidOrNew(''), { addresses: '<example@email.com>' }]
  db.receivers.set(uid, {
    uid,
    name: DEFAULT_EMAIL,
    type: 'email',
    settings,
    disableResolveMessage: false,
    provenance: '',
  })
}

/** What would be left without a contact point if this receiver went. */
function dependentsOf(db: Database, { uid, name }: Receiver) {
  const hasSibling = [...db.receivers.values()].some((other) => other.name === name && other.uid !== uid)
  return hasSibling ? [] : routings(db).filter(({ receiver }) => receiver === name)
}

function integrationOf(type: string): Integration {
  return INTEGRATIONS.get(type.toLowerCase()) ?? refuse(400, `notifier ${type} is not supported`)
}

function checkSettings({ type, settings }: Receiver): void {
  const missing = integrationOf(type).required.find((names) => !names.split('|').some((name) => settings[name]))
  if (missing)
    refuse(400, `failed to validate integration of type "${type}": ${missing.replaceAll('|', ' or ')} is required`)
}

function mapSecrets(
  { type, settings }: z.output<typeof Fields>,
  replace: (value: unknown, path: string[]) => unknown,
): Receiver['settings'] {
  const copy = structuredClone(settings)
  for (const name of integrationOf(type).secret) {
    const path = name.split('.')
    const [parent, key = ''] = [dig(copy, ...path.slice(0, -1)), path.at(-1)]
    if (isRecord(parent)) parent[key] = replace(parent[key], path)
  }
  return copy
}

function view({ provenance, ...fields }: Receiver): object {
  const settings = mapSecrets(fields, (value) => (value ? REDACTED : undefined))
  return { ...fields, settings, ...withoutEmpty({ provenance }) }
}
