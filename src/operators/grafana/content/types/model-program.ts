/** A program's result is kept in memory alone, since it may contain values from Secrets. */
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { InvalidInput, ProblemError, type RenderContext, type Resource, type SyncContext } from 'keelson'
import { messageOf } from 'keelson/kube'
import type { SourceSpec } from '../../api/sources.ts'
import type { Settings } from '../../settings.ts'
import { evaluate } from '../../sources/jsonnet/evaluate.ts'
import type { Program } from '../../sources/jsonnet/program.ts'
import { buildModel } from '../../sources/model.ts'
import { type Inline, resolveSource } from '../../sources/source.ts'
import { gunzipText } from '../../sources/text.ts'

/** Undefined while it is being evaluated. */
export function evaluated(
  program: Program,
  { metadata }: Resource,
  { grafonnet }: Settings,
  context: SyncContext,
): Inline | undefined {
  const { input, path } = program
  const result = context.effect<string>({
    id: 'jsonnet',
    // The evaluator's memory counts towards the pod's limit.
    lane: { name: 'jsonnet', width: 1 },
    input,
    async run({ signal }) {
      const text = await evaluate(program, { grafonnet, namespace: metadata.namespace }, signal)
      return (await promisify(gzip)(text)).toString('base64')
    },
  })
  if (result.state === 'pending') return undefined
  if (result.state === 'done')
    return { stored: result.value, text: () => gunzipText(Buffer.from(result.value, 'base64'), path), path }
  const { error: cause } = result
  if (cause instanceof InvalidInput) throw cause
  throw new ProblemError({ severity: 'retrying', reason: 'EvaluationFailed', path, message: cause.message, cause })
}

/** The `render` command has no sync, and evaluates here. Content has no children. */
export async function tryJsonnet(
  { metadata, spec }: Resource<SourceSpec>,
  settings: Settings,
  context: RenderContext,
): Promise<[]> {
  const source =
    context.assume(true) && (spec.jsonnet || spec.jsonnetLib) && (await resolveSource(spec, context, settings))
  if (!source || !('input' in source)) return []
  const options = { grafonnet: settings.grafonnet, namespace: metadata.namespace }
  const run = (signal: AbortSignal): Promise<string> => evaluate(source, options, signal)
  try {
    const text = await context.compute({ doing: 'evaluating Jsonnet', input: source.input, run })
    buildModel(text, source.path, spec, context.warn)
  } catch (error) {
    if (error instanceof InvalidInput) throw error
    context.warn(source.path, `is not checked: ${messageOf(error)}`)
  }
  return []
}
