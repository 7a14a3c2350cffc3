/** The status contains a model as it was downloaded, so that a restart needs no download and the spec still applies to it. */
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { InvalidInput, ProblemError, type Resource, type SyncContext } from 'keelson'
import { timestamp, turn } from 'keelson/advanced'
import { parseDuration } from 'keelson/kube'
import type { ModelStatus } from '../../api/dashboards.ts'
import type { SourceSpec } from '../../api/sources.ts'
import { isOutage } from '../../http/errors.ts'
import { inTransit } from '../../http/transit.ts'
import { countDownload } from '../../metrics.ts'
import { buildModel } from '../../sources/model.ts'
import type { Remote } from '../../sources/remote.ts'
import { hasShape, type Shape } from '../../sources/shape.ts'
import type { Inline } from '../../sources/source.ts'
import { gunzipText } from '../../sources/text.ts'

export type Cache = Pick<ModelStatus, 'contentCache' | 'contentUrl' | 'contentTimestamp'>

type Copy = Required<Cache>

type Expected = Remote & { shape: Shape }

/** With this reason, the status drops its copy. */
export const NOT_A_MODEL = 'NotAModel'

export const NO_CACHE: Cache = { contentCache: undefined, contentUrl: undefined, contentTimestamp: undefined }
/** Of base64. A whole resource has to fit in etcd's 1.5 MiB, and every watcher of the kind is sent it. */
const MAX_CACHED_LENGTH = 512 * 1024
const DOWNLOADS_PER_HOST = 4

/** Undefined while the first download is under way. */
export function download(
  remote: Expected,
  resource: Resource<SourceSpec, ModelStatus>,
  resyncPeriod: string,
  context: SyncContext,
): (Inline & { cache: Cache }) | undefined {
  const copy = latestCopy(
    remote,
    resource,
    resource.spec.contentCacheDuration ?? (remote.floating ? resyncPeriod : '0'),
    context,
  )
  if (!copy) return undefined
  const { path } = remote
  const { contentCache: stored } = copy
  const text = (): string => gunzipText(Buffer.from(stored, 'base64'), path)
  return { stored, text, path, cache: stored.length > MAX_CACHED_LENGTH ? NO_CACHE : copy }
}

function latestCopy(
  remote: Expected,
  resource: Resource<SourceSpec, ModelStatus>,
  life: string,
  context: SyncContext,
): Copy | undefined {
  const { url, host, path, key } = remote
  const { spec, status = {} } = resource
  const { contentCache, contentUrl, contentTimestamp = '' } = status
  const stored = contentCache && contentUrl === url ? { contentCache, contentUrl, contentTimestamp } : undefined
  const lifeMs = Math.max(parseDuration(life) ?? 0, 0) || undefined
  const expiry = lifeMs && new Date(Date.parse(contentTimestamp) + lifeMs)
  if (stored && isAsDownloaded(stored, spec) && (!expiry || context.now < expiry)) {
    if (expiry) context.wakeAt(expiry)
    return stored
  }

  const fetched = context.effect<Copy>({
    id: 'download',
    lane: { name: `download ${host}`, width: DOWNLOADS_PER_HOST },
    input: [url, key, stored?.contentTimestamp],
    repeatMs: lifeMs,
    run: ({ signal }) => fetchCopy(remote, resource, signal),
  })
  // The same text keeps its time, and so costs no write.
  if (fetched.state === 'done') return stored?.contentCache === fetched.value.contentCache ? stored : fetched.value
  if (fetched.state === 'pending') return stored
  const { error: cause } = fetched
  const severity = isOutage(cause) ? 'retrying' : 'stalled'
  if (!stored)
    throw new ProblemError({ severity, reason: 'InvalidModelResolution', path, message: cause.message, cause })
  const message = `the copy of ${contentTimestamp} is still in use: ${cause.message}`
  context.report({ severity: 'warning', reason: 'DownloadFailed', path, message, cause })
  return stored
}

async function fetchCopy(remote: Expected, resource: Resource<SourceSpec>, signal: AbortSignal): Promise<Copy> {
  const { metadata, spec } = resource
  const text = await remote.fetch(signal, (url, status) => countDownload(resource, url, status))
  return inTransit(async (hold) => {
    hold(text.length)
    await turn(metadata.namespace)
    try {
      const model = buildModel(text, remote.path, { datasources: spec.datasources }, () => {})
      if (!hasShape(model, remote.shape)) throw new Error(`the answer is JSON, but not a ${remote.shape}`)
    } catch (error) {
      // An error page that came with a 200 may be temporary, and must not be cached.
      throw error instanceof InvalidInput ? new Error(error.problems[0]?.message) : error
    }
    return {
      contentCache: (await promisify(gzip)(text)).toString('base64'),
      contentUrl: remote.url,
      contentTimestamp: timestamp(new Date()),
    }
  })
}

/** The Go operator's copy has its inputs replaced already. Go's gzip is known by giving "unknown" as its operating system. */
function isAsDownloaded({ contentCache }: Copy, { datasources }: SourceSpec): boolean {
  return !datasources?.length || Buffer.from(contentCache.slice(0, 16), 'base64')[9] !== 255
}
