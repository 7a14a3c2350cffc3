import { gzipSync } from 'node:zlib'
import { parseDuration } from '../../../kube/duration.ts'
import type { JsonObject, Path } from '../../../kube/json.ts'
import { timestamp } from '../../../runtime/api/conditions.ts'
import type { Resource } from '../../../runtime/api/kind.ts'
import { InvalidInput } from '../../../runtime/problems.ts'
import type { SyncContext } from '../../../runtime/sync/context.ts'
import { uid as uidSchema } from '../api/common.ts'
import type { ModelStatus } from '../api/dashboards.ts'
import type { SourceSpec, Variable } from '../api/sources.ts'
import type { Settings } from '../settings.ts'
import { buildModel } from '../sources/model.ts'
import { gunzipText, type Remote, resolveSource } from '../sources/source.ts'

type Modelled = Resource<SourceSpec & { uid?: string; resyncPeriod?: string; variables?: Variable[] }, ModelStatus>

type Cache = Pick<ModelStatus, 'contentCache' | 'contentUrl' | 'contentTimestamp'>

const NO_CACHE: Cache = { contentCache: undefined, contentUrl: undefined, contentTimestamp: undefined }
/** Of base64. A whole resource has to fit in etcd's 1.5 MiB, and every watcher of the kind is sent it. */
const MAX_CACHED_LENGTH = 512 * 1024
const DOWNLOADS_PER_HOST = 4

export interface Model {
  /** With its uid, and without what Grafana assigns. */
  model: JsonObject & { uid: string }
  /** The field that it came from. */
  path: Path
  status: Cache & { uid: string }
}

/** The model of a dashboard or a library panel, or undefined while its first download is under way. */
export async function resolveModel(
  resource: Modelled,
  settings: Settings,
  context: SyncContext,
): Promise<Model | undefined> {
  const { spec, metadata } = resource
  const source = await resolveSource(spec, context, settings)
  const { path } = source
  const found =
    'text' in source ? { text: source.text, cache: NO_CACHE } : download(source, resource, settings, context)
  if (!found) return undefined
  const { id: _id, version: _version, ...model } = buildModel(found.text, path, spec, context.warn)
  const { data: uid, error } = uidSchema.safeParse(spec.uid ?? (model.uid || metadata.uid))
  if (error)
    throw new InvalidInput('InvalidModel', {
      path,
      message: `the model's uid ${error.issues[0]?.message}. Set spec.uid`,
    })
  return { model: { ...model, uid }, path, status: { ...found.cache, uid } }
}

/** The status holds the text as it was downloaded, so that a restart needs no download and the spec still applies to it. */
function download(
  remote: Remote,
  { spec, status }: Modelled,
  { defaultResyncPeriod }: Settings,
  context: SyncContext,
): { text: string; cache: Cache } | undefined {
  const { url, host, path, key } = remote
  const { contentCache, contentUrl, contentTimestamp = '' } = status ?? {}
  const unpack = (cache: Cache): { text: string; cache: Cache } => ({
    text: gunzipText(Buffer.from(cache.contentCache ?? '', 'base64'), path),
    cache: (cache.contentCache?.length ?? 0) > MAX_CACHED_LENGTH ? NO_CACHE : cache,
  })
  const stored = contentCache && contentUrl === url ? { contentCache, contentUrl, contentTimestamp } : undefined
  const life = spec.contentCacheDuration ?? (remote.floating ? (spec.resyncPeriod ?? defaultResyncPeriod) : '0')
  const lifeMs = Math.max(parseDuration(life) ?? 0, 0) || undefined
  const expiry = new Date(Date.parse(contentTimestamp) + (lifeMs ?? 0))
  const isUsable = stored && !(spec.datasources?.length && isFromGoOperator(stored.contentCache))
  if (isUsable && (!lifeMs || context.now < expiry)) {
    if (lifeMs) context.wakeAt(expiry)
    return unpack(stored)
  }

  const fetched = context.effect<Cache>({
    id: 'download',
    lane: { name: `download ${host}`, width: DOWNLOADS_PER_HOST },
    input: [url, key, stored?.contentTimestamp],
    repeatMs: lifeMs,
    async run({ signal }) {
      const text = await remote.fetch(signal)
      try {
        buildModel(text, path, { datasources: spec.datasources }, () => {})
      } catch (error) {
        // An error page that came with a 200 may pass with time, and must not be cached.
        throw error instanceof InvalidInput ? new Error(error.problems[0]?.message) : error
      }
      return {
        contentCache: gzipSync(text).toString('base64'),
        contentUrl: url,
        contentTimestamp: timestamp(new Date()),
      }
    },
  })
  if (fetched.state === 'done')
    return unpack(stored && stored.contentCache === fetched.value.contentCache ? stored : fetched.value)
  if (fetched.state === 'failed') {
    if (!stored) throw new InvalidInput('InvalidModelResolution', { path, message: fetched.error.message })
    context.warn(path, `the copy of ${contentTimestamp} is still in use: ${fetched.error.message}`, 'DownloadFailed')
  }
  return stored && unpack(stored)
}

/** Its copy has the inputs replaced already. Go's gzip leaves the byte for the operating system at "unknown", and zlib does not. */
function isFromGoOperator(cache: string): boolean {
  return Buffer.from(cache.slice(0, 16), 'base64')[9] === 255
}
