import { refuse } from '../api/call.ts'
import type { Database } from '../database.ts'

/** A node of the policy tree, or a rule's notification settings. */
export interface Routing {
  receiver?: string
  mute_time_intervals?: string[]
  active_time_intervals?: string[]
  routes?: Routing[]
}

export const DEFAULT_EMAIL = 'grafana-default-email'
/** A contact point without any receiver, which therefore appears in no list. */
const EMPTY = 'empty'

export function defaultContactPoint(db: Database): string {
  return db.isAtLeast('12.4') ? EMPTY : DEFAULT_EMAIL
}

export function checkReferences(db: Database, routing: Routing): void {
  const contactPoints = [defaultContactPoint(db), ...[...db.receivers.values()].map(({ name }) => name)]
  for (const node of flatten(routing)) {
    if (node.receiver && !contactPoints.includes(node.receiver))
      refuse(400, `receiver '${node.receiver}' does not exist`)
    const missing = intervalsOf(node).find((name) => !db.muteTimings.has(name))
    if (missing !== undefined) refuse(400, `time interval '${missing}' does not exist`)
  }
}

/** Everything that may name a contact point or a mute timing. */
export function routings(db: Database): Routing[] {
  const ofRules = [...db.rules.values()].flatMap((rule) => rule.notification_settings ?? [])
  return [...flatten(db.policy?.tree ?? { receiver: defaultContactPoint(db) }), ...ofRules]
}

export function intervalsOf({ mute_time_intervals = [], active_time_intervals = [] }: Routing): string[] {
  return [...mute_time_intervals, ...active_time_intervals]
}

function flatten(node: Routing): Routing[] {
  return [node, ...(node.routes ?? []).flatMap(flatten)]
}
