import * as z from 'zod'
import { anyObject, flag, integer, orZero, type Provenance, refuse, text, textMap, withoutEmpty } from '../api/call.ts'
import { now, ORG_ID, uidOrNew } from '../api/identity.ts'
import type { Database } from '../database.ts'
import { duration } from './duration.ts'
import { deliveryFields } from './policy.ts'
import { checkReferences } from './references.ts'

const EXPRESSION_SOURCES = ['__expr__', '-100']
const MAX_NAME_LENGTH = 190

const Query = z
  .object({
    refId: text,
    queryType: text,
    relativeTimeRange: orZero(z.object({ from: integer, to: integer }), { from: 0, to: 0 }),
    datasourceUid: text,
    model: anyObject,
  })
  .refine(
    ({ datasourceUid, relativeTimeRange: { from, to } }) => from > to || EXPRESSION_SOURCES.includes(datasourceUid),
    'invalid relative time range',
  )
  .transform(({ model, ...query }) => {
    const number = (value: unknown) => typeof value === 'number' && value
    const limits = {
      intervalMs: number(model.intervalMs) || 1000,
      maxDataPoints: number(model.maxDataPoints) || 43_200,
    }
    const queryType = typeof model.queryType === 'string' ? model.queryType : query.queryType
    return { ...query, queryType, model: { ...model, ...limits } }
  })

const Delivery = z.object({ receiver: z.string().min(1), ...deliveryFields }).transform(withoutEmpty)
const Recording = z
  .object({ metric: z.string().regex(/^[a-z_:][\w:]*$/i), from: z.string().min(1), target_datasource_uid: text })
  .transform(withoutEmpty)

export const RuleFields = z.object({
  uid: text,
  folderUID: text,
  ruleGroup: text,
  title: z.string().min(1).max(MAX_NAME_LENGTH),
  condition: text,
  data: z.array(Query).min(1),
  noDataState: text,
  execErrState: text,
  for: duration.prefault('0s'),
  keep_firing_for: duration.prefault('0s'),
  annotations: textMap,
  labels: textMap,
  isPaused: flag,
  notification_settings: Delivery.nullable().default(null),
  record: Recording.nullable().default(null),
  missingSeriesEvalsToResolve: z.int().positive().nullish(),
})
type RuleFields = z.output<typeof RuleFields>

export interface Rule extends RuleFields {
  id: number
  updated: string
  /** The group's, in seconds. A group is no more than the rules that name it. */
  interval: number
  provenance: Provenance
}

const IGNORED_WHEN_RECORDING = {
  condition: '',
  noDataState: '',
  execErrState: '',
  for: '0s',
  keep_firing_for: '0s',
  notification_settings: null,
  missingSeriesEvalsToResolve: undefined,
}

/** The rule as it would be stored. Refuses one that cannot be. */
export function admitRule(db: Database, sent: RuleFields, interval: number, provenance: Provenance): Rule {
  const fields = sent.record ? { ...sent, ...IGNORED_WHEN_RECORDING } : sent
  const fault = faultOf(db, fields)
  if (fault) refuse(400, `invalid alert rule: ${fault}`)
  checkReferences(db, fields.notification_settings ?? {})
  const uid = uidOrNew(fields.uid)
  return { ...fields, uid, id: db.rules.get(uid)?.id ?? db.nextId(), updated: now(), interval, provenance }
}

export function ruleView(rule: Rule): object {
  const { interval: _interval, annotations, labels, provenance, missingSeriesEvalsToResolve, ...fields } = rule
  return { ...fields, orgID: ORG_ID, ...withoutEmpty({ annotations, labels, provenance, missingSeriesEvalsToResolve }) }
}

function faultOf(db: Database, rule: RuleFields): string | undefined {
  if (!db.folders.has(rule.folderUID)) return 'folder does not exist'
  if (rule.ruleGroup.length > MAX_NAME_LENGTH) return `the group's name is longer than ${MAX_NAME_LENGTH}`
  if (!rule.annotations.__dashboardUid__ !== !rule.annotations.__panelId__)
    return 'both annotations __dashboardUid__ and __panelId__ must be specified'
  if (rule.record) return undefined
  if (!['Alerting', 'NoData', 'OK', 'KeepLast'].includes(rule.noDataState)) return 'unknown noDataState'
  if (!['Alerting', 'Error', 'OK', 'KeepLast'].includes(rule.execErrState)) return 'unknown execErrState'
  return undefined
}
