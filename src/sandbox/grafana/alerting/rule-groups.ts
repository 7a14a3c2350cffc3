import * as z from 'zod'
import { anyObject, type Call, integer, orZero, Reply, type Routes, refuse } from '../api/call.ts'
import type { Database } from '../database.ts'
import { checkProvenance } from './guards.ts'
import { admitRule, type Rule, RuleFields, ruleView } from './rule.ts'

const TICK_SECONDS = 10
const DEFAULT_INTERVAL_SECONDS = 60

const Group = z.object({ interval: integer, rules: orZero(z.array(RuleFields), []) })

type Place = Pick<Rule, 'folderUID' | 'ruleGroup'>

export const ruleRoutes: Routes = {
  'GET /api/v1/provisioning/alert-rules': (db) => [...db.rules.values()].map(ruleView),
  'POST /api/v1/provisioning/alert-rules'(db, call) {
    const fields = call.body(RuleFields)
    if (db.rules.has(fields.uid)) refuse(400, 'a conflicting alert rule is found: rule UID should be unique')
    return new Reply(201, saveRule(db, fields, call))
  },
  'GET /api/v1/provisioning/alert-rules/:uid': (db, call) => ruleView(findRule(db, call)),
  'PUT /api/v1/provisioning/alert-rules/:uid'(db, call) {
    const previous = findRule(db, call)
    checkProvenance(previous, call, 409)
    return saveRule(db, { ...call.body(RuleFields), uid: previous.uid }, call)
  },
  'DELETE /api/v1/provisioning/alert-rules/:uid'(db, call) {
    checkProvenance(db.rules.get(call.param('uid')), call, 409)
    db.rules.delete(call.param('uid'))
    return new Reply(204)
  },
  'GET /api/v1/provisioning/folder/:folder/rule-groups/:group'(db, call) {
    const rules = findGroup(db, call)
    const [{ ruleGroup, folderUID, interval }] = rules
    // Read as part of a group, a rule never shows its provenance.
    const shown = rules.map((rule) => ruleView({ ...rule, provenance: '' }))
    return { title: ruleGroup, folderUid: folderUID, interval, rules: shown }
  },
  'PUT /api/v1/provisioning/folder/:folder/rule-groups/:group'(db, call) {
    replaceGroup(db, call)
    const { interval, rules } = call.body(z.object({ interval: integer, rules: orZero(z.array(anyObject), []) }))
    return { title: call.param('group'), folderUid: call.param('folder'), interval, rules }
  },
  'DELETE /api/v1/provisioning/folder/:folder/rule-groups/:group'(db, call) {
    for (const { uid } of findGroup(db, call)) db.rules.delete(uid)
    return new Reply(204)
  },
}

function replaceGroup(db: Database, call: Call): void {
  const { interval, rules: sent } = call.body(Group)
  if (interval <= 0 || interval % TICK_SECONDS > 0)
    refuse(400, `invalid alert rule: the interval must be a positive multiple of ${TICK_SECONDS} seconds`)
  const takesUidsAndOrder = db.isAtLeast('11.5.2')
  const unknown = sent.find(({ uid }) => uid && !db.rules.has(uid))
  if (unknown && !takesUidsAndOrder)
    refuse(500, `failed to update rule with UID ${unknown.uid}: could not find alert rule`)

  const place = placeOf(call)
  const before = rulesIn(db, place)
  // Without rules, the request is about the interval alone.
  const wanted = sent.length > 0 ? sent : before
  const after = wanted.map((fields) => admitRule(db, { ...fields, ...place }, interval, call.provenance))
  const uids = new Set(after.map(({ uid }) => uid))
  if (uids.size < after.length) refuse(400, 'a conflicting alert rule is found: rule UID should be unique')

  // The map's order is the group's.
  for (const { uid } of [...before, ...after]) if (takesUidsAndOrder || !uids.has(uid)) db.rules.delete(uid)
  for (const rule of after) db.rules.set(rule.uid, rule)
}

function saveRule(db: Database, fields: z.output<typeof RuleFields>, { provenance }: Call): object {
  const rule = admitRule(db, fields, rulesIn(db, fields)[0]?.interval ?? DEFAULT_INTERVAL_SECONDS, provenance)
  db.rules.set(rule.uid, rule)
  return ruleView(rule)
}

function findRule(db: Database, call: Call): Rule {
  return db.rules.get(call.param('uid')) ?? refuse(404, 'could not find alert rule')
}

function findGroup(db: Database, call: Call): [Rule, ...Rule[]] {
  const [first, ...rest] = rulesIn(db, placeOf(call))
  return first ? [first, ...rest] : refuse(404, 'rule group not found')
}

function placeOf(call: Call): Place {
  return { folderUID: call.param('folder'), ruleGroup: call.param('group') }
}

function rulesIn(db: Database, { folderUID, ruleGroup }: Place): Rule[] {
  return [...db.rules.values()].filter((rule) => rule.folderUID === folderUID && rule.ruleGroup === ruleGroup)
}
