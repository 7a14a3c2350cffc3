import type { Problem } from 'keelson'
import { InvalidInput, ProblemError, type ReadContext, type SyncContext } from 'keelson'
import { ConfigMap, formatPath, type StringMap, sha256 } from 'keelson/kube'
import type { GrafanaDashboard } from '../../api/dashboards.ts'
import { path } from '../../client/client.ts'
import { isOf } from '../../content/claims.ts'
import { NO_MATCHING_INSTANCE } from '../../content/status.ts'
import type { Site } from '../../content/type.ts'
import { dashboard, type WantedDashboard } from '../../content/types/dashboard.ts'
import { BadAnswer } from '../../http/errors.ts'
import type { Settings } from '../../settings.ts'
import type { LegacyDashboard } from '../api/content.ts'
import type { LegacyGrafana } from '../api/grafana.ts'
import type { Details } from '../instance/ledger.ts'
import { MIGRATING } from '../migration/kinds.ts'
import { type LegacyContent, takersOf } from './controller.ts'
import { FolderIdApi, knowsFoldersById } from './folder-ids.ts'
import { SOURCE_ORDER } from './source-order.ts'
import { dashboardUid } from './uid.ts'

type Source = (typeof SOURCE_ORDER)[number]

/** What the status of version 3 tells of a dashboard in Grafana. */
interface Saved {
  id?: number
  slug?: string
  hash: string
}

export function legacyDashboard(settings: Settings): LegacyContent<LegacyDashboard, WantedDashboard, Saved> {
  const current = dashboard(settings)
  return {
    for: MIGRATING.dashboard,
    list: current.list,

    async declare(legacy, context) {
      const takers = await takersOf(legacy, settings, context)
      const cacheDuration = takers.map(({ spec }) => spec.dashboardContentCacheDuration).find(Boolean)
      return firstThatAnswers(legacy, context, async (source) => {
        const libraries = source === 'jsonnet' ? await librariesOf(takers, context) : undefined
        const resource = asCurrent(legacy, source, cacheDuration)
        const spec = { ...resource.spec, libraries }
        return current.declare({ ...resource, spec }, contextFor(source, context))
      })
    },

    identify: ({ model }) => model.uid,

    async place(uid, wanted, site) {
      await current.place(uid, wanted, currentSite(site))
      return noteDetails(uid, wanted, site)
    },

    remove: (uid, site) => current.remove(uid, currentSite(site)),

    status({ failure, synced }) {
      const error =
        failure && failure.reason !== NO_MATCHING_INSTANCE
          ? { code: httpCodeOf(failure.cause), error: failure.message }
          : undefined
      return { ...synced?.status, ...synced?.placed[0]?.note, error }
    },
  }
}

/** The ConfigMaps that the Grafanas offer, each as a folder. */
async function librariesOf(grafanas: LegacyGrafana[], context: ReadContext): Promise<StringMap> {
  const lists = grafanas.map(({ metadata: { namespace }, spec }) => {
    const selector = spec.jsonnet?.libraryLabelSelector
    return selector ? context.list(ConfigMap, { namespace, selector }) : []
  })
  const maps = (await Promise.all(lists))
    .flat()
    .filter(({ metadata }) => metadata.annotations?.['jsonnet/library'] === 'true')
  return Object.fromEntries(
    maps.flatMap(({ metadata, data = {} }) =>
      Object.entries(data).map(([key, text]) => [`${metadata.name}/${key}`, text]),
    ),
  )
}

/** Of the first answer among the causes that was a refusal, or 0. */
function httpCodeOf(cause: unknown): number {
  if (Array.isArray(cause)) return cause.map(httpCodeOf).find(Boolean) ?? 0
  if (cause instanceof BadAnswer) return cause.code
  return cause instanceof Error ? httpCodeOf(cause.cause) : 0
}

async function firstThatAnswers<R>(
  { spec }: LegacyDashboard,
  context: SyncContext<LegacyDashboard>,
  attempt: (source: Source) => Promise<R>,
): Promise<R> {
  const failures: Problem[] = []
  for (const source of SOURCE_ORDER.filter((field) => spec[field])) {
    try {
      const result = await attempt(source)
      for (const { path, message, cause } of failures) {
        const because = path ? `${formatPath(path)}: ${message}` : message
        context.report({
          severity: 'warning',
          reason: 'FellBack',
          message: `${source} is in use, because of ${because}`,
          cause,
        })
      }
      return result
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error
      failures.push(...error.problems.map((problem) => blamedOn(source, problem)))
    }
  }
  if (failures.length > 0) throw new ProblemError(failures)
  const message = `needs a source: one of ${SOURCE_ORDER.slice(0, -1).join(', ')}`
  throw new InvalidInput('InvalidModelResolution', { path: ['spec'], message })
}

/** The current kind reads a gzipped ConfigMap through its field for a plain one. */
function blamedOn(source: Source, problem: Problem): Problem {
  const isMisnamed = source === 'gzipConfigMapRef' && problem.path?.[1] === 'configMapRef'
  return isMisnamed ? { ...problem, path: ['spec', source] } : problem
}

function asCurrent(legacy: LegacyDashboard, source: Source, cacheDuration?: string): GrafanaDashboard {
  const { customFolderName, datasources, contentCacheDuration = cacheDuration } = legacy.spec
  // A ConfigMap's key is unzipped whenever it contains gzip data.
  const field = source === 'gzipConfigMapRef' ? 'configMapRef' : source
  const spec = {
    instanceSelector: {},
    allowCrossNamespaceImport: false,
    uid: dashboardUid(legacy),
    folder: customFolderName,
    [field]: legacy.spec[source],
    datasources,
    contentCacheDuration,
  }
  return { ...legacy, spec }
}

/** Two sources may be downloads from one host, and each needs an effect of its own. */
function contextFor(source: Source, context: SyncContext): SyncContext<GrafanaDashboard> {
  const own: SyncContext = {
    ...context,
    effect: (effect) => context.effect({ ...effect, id: `${effect.id} ${source}` }),
  }
  return own as SyncContext<GrafanaDashboard>
}

/** Placing and removing a dashboard look at no more of its resource than the metadata. */
function currentSite(site: Site): Site<GrafanaDashboard> {
  const { session } = site
  const api = knowsFoldersById(session.version) ? new FolderIdApi(session.client, site) : site.api
  return { ...site, api } as Site<GrafanaDashboard>
}

async function noteDetails(uid: string, wanted: WantedDashboard, { api, session, resource }: Site): Promise<Saved> {
  const { dashboard: saved, meta } = await api.get<{
    dashboard: { id?: number }
    meta: { slug?: string; folderId?: number; folderTitle?: string }
  }>(path`/api/dashboards/uid/${uid}`)
  const hash = sha256(JSON.stringify({ ...wanted, model: await wanted.model.load() }))
  const details: Details = { hash, folderId: meta.folderId ?? 0, folderName: meta.folderTitle ?? '' }
  await session.ledger.change('dashboards', (entries) =>
    entries.map((entry) => (isOf(resource, entry) && entry.identity === uid ? { ...entry, ...details } : entry)),
  )
  return { id: saved.id, slug: meta.slug, hash }
}
