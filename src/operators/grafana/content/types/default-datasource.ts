/** An instance has one default datasource. Of the resources that ask to be it, the first keeps it. */
import type { ReadContext } from 'keelson'
import { viewed, warningsOf } from 'keelson/advanced'
import { keyOf } from 'keelson/kube'
import { GrafanaDatasource } from '../../api/datasource.ts'
import type { Site } from '../type.ts'

const TAKEN = 'whose default is the GrafanaDatasource'

export const DEFAULTS = viewed(GrafanaDatasource, wantsDefault)

/** The other resources that ask for it, as NAMESPACE/NAME. */
export type Contest = string[]

function wantsDefault({ spec, metadata }: GrafanaDatasource): boolean {
  return spec?.datasource?.isDefault === true && !metadata.deletionTimestamp
}

/** Undefined unless the resource asks for it. */
export async function contestOf(resource: GrafanaDatasource, context: ReadContext): Promise<Contest | undefined> {
  if (!wantsDefault(resource)) return undefined
  const { namespace, uid } = resource.metadata
  const mayMeet = (other: GrafanaDatasource): boolean =>
    other.metadata.namespace === namespace ||
    resource.spec.allowCrossNamespaceImport ||
    other.spec.allowCrossNamespaceImport
  const all = await context.list(GrafanaDatasource, { namespace: null })
  return all
    .filter((other) => other.metadata.uid !== uid && wantsDefault(other) && mayMeet(other))
    .map(({ metadata }) => keyOf(metadata))
}

export async function withDefaultDecided(
  uid: string,
  contest: Contest | undefined,
  site: Site<GrafanaDatasource>,
  place: (isDefault: boolean) => Promise<void>,
): Promise<void> {
  if (!contest) return place(false)
  await site.session.locks.exclusive('default datasource', async () => {
    const holder = contest.length > 0 ? await holderBeside(uid, contest, site) : undefined
    await place(!holder)
    if (!holder) return
    const message = `has no effect in Grafana ${keyOf(site.instance.stored.metadata)}, ${TAKEN} ${holder}`
    site.warn(['spec', 'datasource', 'isDefault'], message, 'DefaultTaken')
  })
}

async function holderBeside(uid: string, contest: Contest, site: Site<GrafanaDatasource>): Promise<string | undefined> {
  const { api, session, context } = site
  const rivals = session.ledger.entries('datasources').filter((entry) => contest.includes(keyOf(entry)))
  const present = await api.get<{ uid: string; isDefault?: boolean }[]>('/api/datasources')
  const current = present.find(({ isDefault }) => isDefault)?.uid
  if (current === uid) return undefined
  // An emptied Grafana no longer shows who was first, and the others' statuses do.
  const hasYielded = (one?: GrafanaDatasource): boolean => !one || warningsOf(one).some((text) => text.includes(TAKEN))
  const holder =
    rivals.find(({ identity }) => identity === current) ??
    rivals.find((entry) => hasYielded(context.self.latest()) && !hasYielded(context.self.sibling(entry)))
  return holder && keyOf(holder)
}
