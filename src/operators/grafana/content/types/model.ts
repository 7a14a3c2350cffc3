import { InvalidInput, type Resource, type SyncContext } from 'keelson'
import type { JsonObject, Path } from 'keelson/kube'
import { uid as uidSchema } from '../../api/common.ts'
import type { ModelStatus } from '../../api/dashboards.ts'
import type { SourceSpec, Variable } from '../../api/sources.ts'
import type { Settings } from '../../settings.ts'
import { buildModel } from '../../sources/model.ts'
import { resolveSource } from '../../sources/source.ts'
import { type Cache, download, NO_CACHE } from './model-cache.ts'

type Modelled = Resource<SourceSpec & { uid?: string; resyncPeriod?: string; variables?: Variable[] }, ModelStatus>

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
  const { resyncPeriod = settings.defaultResyncPeriod } = spec
  const found =
    'text' in source ? { text: source.text, cache: NO_CACHE } : download(source, resource, resyncPeriod, context)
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
