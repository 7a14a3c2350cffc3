import * as z from 'zod'
import { compareText } from '../../../kube/json.ts'
import {
  flag,
  orZero,
  type Provenance,
  Reply,
  type Routes,
  refuse,
  text,
  textMap,
  texts,
  withoutEmpty,
} from '../api/call.ts'
import type { Database } from '../database.ts'
import { duration } from './duration.ts'
import { checkProvenance } from './guards.ts'
import { checkReferences, defaultContactPoint, intervalsOf, type Routing } from './references.ts'

export interface Policy {
  tree: Routing
  provenance: Provenance
}

/** In the order in which they sort. */
const OPERATORS = ['=', '!=', '=~', '!~'] as const

const unquoted = z.string().transform((value) => value.replace(/^"|"$/g, ''))
const Matcher = z.tuple([z.string(), z.enum(OPERATORS), unquoted])
type Matcher = z.output<typeof Matcher>

const period = duration.refine((value) => value !== '0s', 'cannot be zero').nullish()

/** How alerts are grouped and when they are sent. A rule can set these too. */
export const deliveryFields = {
  group_by: texts
    .refine((labels) => new Set(labels).size === labels.length, 'has a label twice')
    .refine((labels) => labels.length < 2 || !labels.includes('...'), 'cannot have both ... and labels'),
  group_wait: duration.nullish(),
  group_interval: period,
  repeat_interval: period,
  mute_time_intervals: texts,
  active_time_intervals: texts,
}

const Node: z.ZodType<Routing & { match?: object; match_re?: object }> = z
  .object({
    receiver: text,
    ...deliveryFields,
    match: textMap,
    match_re: textMap,
    // Grafana's spec shows objects here, but the server reads only text, such as `team="a"`.
    matchers: texts,
    object_matchers: orZero(z.array(Matcher), []).transform((matchers) => matchers.toSorted(compareMatchers)),
    continue: flag,
    routes: orZero(z.array(z.lazy(() => Node)), []),
  })
  .transform(withoutEmpty)

const ROOT_FIELDS = ['receiver', 'group_by', 'group_wait', 'group_interval', 'repeat_interval', 'routes']

export const policyRoutes: Routes = {
  'GET /api/v1/provisioning/policies': view,
  'PUT /api/v1/provisioning/policies'(db, call) {
    const root = call.body(Node)
    if (!root.receiver) refuse(400, 'root route must specify a default receiver')
    if (root.match || root.match_re || intervalsOf(root).length > 0)
      refuse(400, 'root route must not have any matchers or time intervals')
    checkProvenance(db.policy, call)
    checkReferences(db, root)
    const tree = Object.fromEntries(Object.entries(root).filter(([field]) => ROOT_FIELDS.includes(field)))
    db.policy = { tree, provenance: call.provenance }
    return new Reply(202, { message: 'policies updated' })
  },
  'DELETE /api/v1/provisioning/policies'(db, call) {
    checkProvenance(db.policy, call)
    db.policy = undefined
    return new Reply(202, view(db))
  },
}

function view(db: Database): object {
  if (!db.policy) return { receiver: defaultContactPoint(db), group_by: ['grafana_folder', 'alertname'] }
  return withoutEmpty({ ...db.policy.tree, provenance: db.policy.provenance })
}

function compareMatchers(a: Matcher, b: Matcher): number {
  return compareText(a[0], b[0]) || compareText(a[2], b[2]) || OPERATORS.indexOf(a[1]) - OPERATORS.indexOf(b[1])
}
