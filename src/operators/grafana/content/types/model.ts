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
import type { Shape } from '../../sources/shape.ts'
import { type Inline, resolveSource } from '../../sources/source.ts'
import type { Value } from '../../values.ts'
import { type Cache, download, NO_CACHE, NOT_A_MODEL } from './model-cache.ts'
import { evaluated } from './model-program.ts'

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
  /** The values in it that came from Secrets. */
  secrets: Value[]
  status: Cache & { uid: string }
}

/** The model of a dashboard or a library panel, or undefined while its first download or its evaluation is under way. */
export async function resolveModel(
  resource: Modelled,
  shape: Shape,
  settings: Settings,
  context: SyncContext,
): Promise<ResolvedModel | undefined> {
  const { spec, metadata } = resource
  const source = await resolveSource(spec, context, settings)
  const { path } = source
  const { resyncPeriod = settings.defaultResyncPeriod } = spec
  const isRemote = 'fetch' in source
  const found: (Inline & { cache?: Cache }) | undefined = isRemote
    ? download({ ...source, shape }, resource, resyncPeriod, context)
    : 'input' in source
      ? evaluated(source, resource, settings, context)
      : source
  if (!found) return undefined
  await turn(metadata.namespace)
  const outline = outlineOf(found, spec)
  if (isRemote && !outline.shapes.includes(shape))
    throw new InvalidInput(NOT_A_MODEL, { path, message: `the stored download is not a ${shape}, and is dropped` })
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
    secrets: 'input' in source ? source.secrets : [],
    status: { ...NO_CACHE, ...found.cache, uid },
  }
}
