import { repeatedIndexes } from 'keelson/advanced'
import { formatDuration, isRecord, sameJson } from 'keelson/kube'
import { type AlertRule, GrafanaAlertRuleGroup } from '../../api/alert-rule-group.ts'
import { provenance } from '../../client/api.ts'
import { path } from '../../client/client.ts'
import { defineContent } from '../controller.ts'
import { alike, millisecondsOf, omit, pick, withPlainTimings } from './compare.ts'
import { vacate } from './empty-folders.ts'
import {
  awaitedFolder,
  chooseFolder,
  declaredFolderUid,
  FOLDERS,
  folderDependency,
  folderUid,
  inFolder,
} from './folder-choice.ts'
import { checkDatasources } from './named-datasources.ts'

/** A rule as Grafana's API has it. */
type Rule = Omit<AlertRule, 'keepFiringFor' | 'notificationSettings' | 'record' | 'dashboardUid' | 'panelId'> & {
  keep_firing_for?: string
  notification_settings?: AlertRule['notificationSettings']
  record?: { metric: string; from: string; target_datasource_uid?: string }
}

interface Group {
  interval: number
  rules: Rule[]
}

export const alertRuleGroup = defineContent({
  for: GrafanaAlertRuleGroup,
  condition: 'AlertGroupSynchronized',
  list: 'alertRuleGroups',
  reads: [FOLDERS],

  validate({ spec }, { reject, warn }) {
    if (!spec.folderUID === !spec.folderRef) reject(['spec'], 'needs exactly one of folderUID and folderRef')
    const interval = millisecondsOf(spec.interval) ?? 0
    if (interval <= 0 || interval % 1000 !== 0)
      reject(['spec', 'interval'], 'must be a whole number of seconds', 'InvalidDuration')
    const repeated = repeatedIndexes(spec.rules.map(({ uid }) => uid))
    for (const [index, rule] of spec.rules.entries()) {
      const at = ['spec', 'rules', index]
      if (repeated.has(index)) reject([...at, 'uid'], 'is that of an earlier rule')
      if (rule.dashboardUid) warn([...at, 'dashboardUid'], 'has no effect. Use the annotation __dashboardUid__')
      if (rule.panelId) warn([...at, 'panelId'], 'has no effect. Use the annotation __panelId__')
    }
  },

  async declare({ spec, metadata }, context) {
    const wanted = {
      title: spec.name || metadata.name,
      folder: await chooseFolder(spec.folderRef, spec.folderUID, ['spec', 'folderRef'], context),
      interval: (millisecondsOf(spec.interval) ?? 0) / 1000,
      rules: spec.rules.map(toApi),
      editable: spec.editable ?? false,
    }
    return { wanted }
  },

  awaits: ({ spec }, context) => awaitedFolder(spec.folderRef, context),

  dependsOn: folderDependency,

  identify: ({ folder, title }, site) => `${folderUid(folder, site)}/${title}`,

  /** The Go operator lists a group by its name alone. */
  recognize(listed, site) {
    const { metadata, spec } = site.resource
    const folder = declaredFolderUid(spec, site)
    const isBare = (identity: string): boolean => identity === (spec.name || metadata.name) || !identity.includes('/')
    return listed.flatMap((identity) => (!isBare(identity) ? [identity] : folder ? [`${folder}/${identity}`] : []))
  },

  async place(identity, { title, folder, interval, rules, editable }, site) {
    const { api } = site
    await site.converge<Group>({
      read: () => api.find(addressOf(identity)),
      matches: (live) => live.interval === interval && alike(live.rules.map(comparable), rules.map(comparable)),
      essentials: (live) => ({
        rules: sameJson(live.rules.map(({ uid }) => uid).sort(), rules.map(({ uid }) => uid).sort()),
        interval: live.interval === interval,
      }),
      write: (live) =>
        inFolder(folder, site, async (uid) => {
          // Some versions would take rules for a folder that does not exist.
          await api.get(path`/api/folders/${uid}`)
          // The spec requires an organisation, and Grafana puts the caller's in its place.
          const placed = rules.map((rule) => ({ ...rule, orgID: 1, folderUID: uid, ruleGroup: title }))
          // The PUT moves the rules of the group's earlier name or folder, all of them or none.
          const earlier = await Promise.all(site.obsolete.map((other) => api.find<Group>(addressOf(other))))
          const present = new Set([live, ...earlier].flatMap((group) => group?.rules.map((rule) => rule.uid) ?? []))
          // A group's PUT would take a rule with this uid from another group, and before 11.5 it creates none.
          for (const rule of placed.filter(({ uid }) => !present.has(uid)))
            await api.write('POST', '/api/v1/provisioning/alert-rules', rule, provenance(editable))
          await api.write(
            'PUT',
            addressOf(identity),
            { title, folderUid: uid, interval, rules: placed },
            provenance(editable),
          )
        }),
    })
    await checkDatasources(
      rules.flatMap(({ data }) => data.map(({ datasourceUid }) => datasourceUid)),
      ['spec', 'rules'],
      site,
    )
  },

  async remove(identity, site) {
    await site.api.delete(addressOf(identity))
    await vacate(identity.split('/')[0], site)
  },
})

function addressOf(identity: string): string {
  const [folder = '', ...title] = identity.split('/')
  return path`/api/v1/provisioning/folder/${folder}/rule-groups/${title.join('/')}`
}

function toApi({
  keepFiringFor,
  notificationSettings,
  record,
  dashboardUid: _uid,
  panelId: _id,
  ...rule
}: AlertRule): Rule {
  // Grafana reads no fractions.
  const whole = (text: string): string => formatDuration(Math.round((millisecondsOf(text) ?? 0) / 1000) * 1000)
  return {
    ...rule,
    for: whole(rule.for),
    keep_firing_for: keepFiringFor && whole(keepFiringFor),
    notification_settings: notificationSettings,
    record: record && { metric: record.metric, from: record.from, target_datasource_uid: record.targetDatasourceUid },
  }
}

const COMPARED = ['uid', 'title', 'isPaused', 'labels', 'annotations', 'record']
/** Grafana clears these in a recording rule. */
const COMPARED_IN_ALERTS = ['condition', 'noDataState', 'execErrState', 'missingSeriesEvalsToResolve']

function comparable(rule: Rule): object {
  const alerting = !rule.record && {
    ...pick(rule, COMPARED_IN_ALERTS),
    for: millisecondsOf(rule.for),
    keepFiringFor: millisecondsOf(rule.keep_firing_for),
    notifications: withPlainTimings(rule.notification_settings ?? {}),
  }
  return { ...pick(rule, COMPARED), ...alerting, data: rule.data.map(comparableQuery) }
}

/** With the defaults that Grafana gives a query, and without what it copies between the query and its model. */
function comparableQuery({ model, ...query }: Rule['data'][number]): object {
  const given = isRecord(model) ? model : {}
  return {
    ...query,
    queryType: given.queryType ?? query.queryType,
    model: {
      ...omit(given, ['refId']),
      intervalMs: given.intervalMs || 1000,
      maxDataPoints: given.maxDataPoints || 43_200,
    },
  }
}
