import type { Findings, ReadContext } from 'keelson'
import type { Path } from 'keelson/kube'
import type { KeySelector } from '../api/common.ts'
import type { SourceSpec } from '../api/sources.ts'
import { readConfigMapKey } from '../values.ts'
import { grafanaComSource } from './grafana-com.ts'
import { type Program, programOf } from './jsonnet/program.ts'
import { ociSource } from './oci/source.ts'
import type { Remote } from './remote.ts'
import { fileText, gunzipText, unresolvable } from './text.ts'
import { urlSource } from './url.ts'

export interface Inline {
  /** As the cluster has it, which may be gzipped and a thousandth of its size. */
  stored: string | Buffer
  text(): string
  /** The field that contains or names the text. */
  path: Path
}

const SOURCES = ['json', 'gzipJson', 'configMapRef', 'url', 'grafanaCom', 'oci', 'jsonnet', 'jsonnetLib'] as const

/** Gives the text of the spec's one source if the cluster has it, and otherwise the way to download or evaluate it. */
export async function resolveSource(
  spec: SourceSpec,
  context: ReadContext,
  settings: { grafanaComUrl: string },
): Promise<Inline | Remote | Program> {
  const given = SOURCES.filter((field) => spec[field])
  const [field] = given
  if (!field) throw unresolvable(['spec'], `needs a source: one of ${SOURCES.join(', ')}`)
  if (given.length > 1) throw unresolvable(['spec'], `may have only one source, but has ${given.join(' and ')}`)
  const path = ['spec', field]
  const { json, gzipJson, configMapRef } = spec
  if (json) return { stored: json, text: () => json, path }
  if (gzipJson) return { stored: gzipJson, text: () => gunzipText(Buffer.from(gzipJson, 'base64'), path), path }
  if (configMapRef) return configMapSource(configMapRef, path, context)
  if (spec.url) return urlSource(spec.url, spec.urlAuthorization, context)
  if (spec.grafanaCom) return grafanaComSource(spec.grafanaCom, settings.grafanaComUrl)
  if (spec.oci) return ociSource(spec.oci, context)
  return programOf(spec, path, context)
}

/** Warns of fields that belong to another source than the one in use. */
export function warnOfUnusedFields(spec: SourceSpec, warn: Findings['warn']): void {
  if (spec.urlAuthorization?.basicAuth && !spec.url) warn(['spec', 'urlAuthorization'], 'has no effect without url')
  for (const field of ['envs', 'envFrom'] as const) {
    if (spec[field]?.length && !spec.jsonnet && !spec.jsonnetLib) warn(['spec', field], 'has no effect without Jsonnet')
  }
}

async function configMapSource(ref: KeySelector, path: Path, context: ReadContext): Promise<Inline> {
  // There is no model without it, so it cannot be optional.
  const value = await readConfigMapKey({ ...ref, optional: false }, path, context)
  const stored = value?.bytes ?? Buffer.alloc(0)
  return { stored, text: () => fileText(stored, path), path }
}
