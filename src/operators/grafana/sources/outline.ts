import type { Finding } from 'keelson'
import { dig, sha256 } from 'keelson/kube'
import { buildModel } from './model.ts'
import { hasShape, type Shape } from './shape.ts'
import type { Inline } from './source.ts'

/** All that a reconcile needs to know of a model. */
export interface Outline {
  /** Of what the model is built from. */
  digest: string
  bytes: number
  uid?: unknown
  title?: string
  name?: string
  /** Whether it looks like Grafana's answer to a request for a dashboard, which has the model inside. */
  isReply: boolean
  shapes: Shape[]
  warnings: Finding[]
}

/** A smaller model is built in a few milliseconds, so its outline is not worth keeping. */
export const LARGE_MODEL_BYTES = 2 ** 18
const MAX_REMEMBERED = 2048
/** Longer than Grafana takes for a title, a name or a uid. */
const MAX_TEXT = 6000

/** By digest, the least recently used first. */
const remembered = new Map<string, Outline>()

/** @throws InvalidInput unless the source is a model */
export function outlineOf(source: Inline, spec: Parameters<typeof buildModel>[2]): Outline {
  const digest = sha256(JSON.stringify([sha256(source.stored), spec.datasources, spec.variables]))
  const outline = remembered.get(digest) ?? { ...describe(source, spec), digest }
  remembered.delete(digest)
  if (outline.bytes > LARGE_MODEL_BYTES) remembered.set(digest, outline)
  for (const oldest of remembered.keys()) {
    if (remembered.size <= MAX_REMEMBERED) break
    remembered.delete(oldest)
  }
  return outline
}

function describe({ text, path }: Inline, spec: Parameters<typeof buildModel>[2]): Omit<Outline, 'digest'> {
  const warnings: Finding[] = []
  const json = text()
  const model = buildModel(json, path, spec, (path, message) => warnings.push({ path, message }))
  // A slice would keep the whole text alive, and a copy does not.
  const short = (value: unknown): string | undefined =>
    typeof value === 'string' ? structuredClone(value.slice(0, MAX_TEXT)) : undefined
  return {
    // Only the inputs can make it longer.
    bytes: Math.max(json.length, spec.datasources?.length || model.__inputs ? JSON.stringify(model).length : 0),
    uid: short(model.uid) ?? Boolean(model.uid),
    title: short(model.title),
    name: short(model.name),
    isReply: Boolean(dig(model, 'dashboard', 'title')),
    shapes: (['dashboard', 'panel'] as const).filter((shape) => hasShape(model, shape)),
    warnings,
  }
}
