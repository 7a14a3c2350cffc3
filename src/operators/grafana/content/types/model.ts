import { InvalidInput, type Resource, type SyncContext } from 'keelson'
import { turn } from 'keelson/advanced'
import type { JsonObject, Path } from 'keelson/kube'
import { uid as uidSchema } from '../../api/common.ts'
import type { ModelStatus } from '../../api/dashboards.ts'
import type { SourceSpec, Variable } from '../../api/sources.ts'
import type { Settings } from '../../settings.ts'
import { buildModel } from '../../sources/model.ts'
import type { Outline } from '../../sources/outline.ts'
import { outlineOf } from '../../sources/outline.ts'
import { resolveSource } from '../../sources/source.ts'
import { type Cache, download, NO_CACHE } from './model-cache.ts'

type Modelled = Resource<SourceSpec & { uid?: string; resyncPeriod?: string; variables?: Variable[] }, ModelStatus>

/**
 * Stands for a model while it waits to be sent. Parsed, a model can take ten thousand times the memory of its resource, so
 * it is built for each use and not kept.
 */
export interface Model {
  uid: string
  /** Of the whole model. */
  digest: string
  /** The length of its text. */
  bytes: number
  /** With its uid, and without what Grafana assigns. */
  load(): Promise<JsonObject & { uid: string }>
}

export interface ResolvedModel {
  model: Model
  outline: Outline
  /** The field that it came from. */
  path: Path
  status: Cache & { uid: string }
}

/** The model of a dashboard or a library panel, or undefined while its first download is under way. */
export async function resolveModel(
  resource: Modelled,
  settings: Settings,
  context: SyncContext,
): Promise<ResolvedModel | undefined> {
  const { spec, metadata } = resource
  const source = await resolveSource(spec, context, settings)
  const { path } = source
  const { resyncPeriod = settings.defaultResyncPeriod } = spec
  const found = 'text' in source ? { ...source, cache: NO_CACHE } : download(source, resource, resyncPeriod, context)
  if (!found) return undefined
  await turn(metadata.namespace)
  const outline = outlineOf(found, spec)
  for (const { path = [], message } of outline.warnings) context.warn(path, message)
  const { data: uid, error } = uidSchema.safeParse(spec.uid ?? (outline.uid || metadata.uid))
  if (error)
    throw new InvalidInput('InvalidModel', {
      path,
      message: `the model's uid ${error.issues[0]?.message}. Set spec.uid`,
    })
  const load: Model['load'] = async () => {
    await turn(metadata.namespace)
    const { id: _id, version: _version, ...model } = buildModel(found.text(), path, spec, () => {})
    return { ...model, uid }
  }
  return {
    model: { uid, digest: outline.digest, bytes: outline.bytes, load },
    outline,
    path,
    status: { ...found.cache, uid },
  }
}
