import { InvalidInput, type ReadContext } from 'keelson'
import { formatPath, isRecord, type JsonObject, type Path } from 'keelson/kube'
import type { ValuesFrom } from '../../api/content.ts'
import { asCredential, readValue, type Value } from '../../values.ts'
import { parseFieldPath, WILDCARD } from './field-path.ts'

/** Gives a field's new text, or says why it cannot. `key` is that of the Secret or ConfigMap. */
export type Fill = (present: unknown, value: string, key: string) => string | { problem: string }

/** A copy of `target` with the values put in, and those of them that came from Secrets. */
export async function withValues<T extends object>(
  target: T,
  valuesFrom: ValuesFrom = [],
  { at, fill, reason }: { at: Path; fill: Fill; reason: string },
  context: ReadContext,
): Promise<{ filled: T; secrets: Value[] }> {
  const filled = structuredClone(target)
  const secrets: Value[] = []
  for (const [index, { targetPath, valueFrom }] of valuesFrom.entries()) {
    const value = await readValue(valueFrom, [...at, index, 'valueFrom'], context)
    if (!value) continue
    if (valueFrom.secretKeyRef) secrets.push(value)
    const key = (valueFrom.secretKeyRef ?? valueFrom.configMapKeyRef)?.key ?? ''
    const steps = parseFieldPath(targetPath)
    const problem = steps
      ? update(filled, steps, [], (present) => fill(present, textOf(value), key))
      : 'is not a path such as a.b[0].c'
    if (problem)
      throw new InvalidInput(reason, { path: [...at, index, 'targetPath'], message: `${targetPath} ${problem}` })
  }
  return { filled, secrets }
}

/** One line loses the line break that `echo` or an editor put after it. Several, as in a certificate, stay as they are. */
function textOf(value: Value): string {
  const text = asCredential(value)
  return text.includes('\n') ? new TextDecoder().decode(value.bytes) : text
}

function update(
  node: unknown,
  [step, ...rest]: Path,
  walked: Path,
  change: (present: unknown) => ReturnType<Fill>,
): string | undefined {
  if (step === WILDCARD && typeof node === 'object' && node !== null) {
    const keys = Array.isArray(node) ? [...node.keys()] : Object.keys(node)
    const problems = keys.map((key) => update(node, [key, ...rest], walked, change))
    return problems.includes(undefined) ? undefined : (problems[0] ?? `matches nothing: ${formatPath(walked)} is empty`)
  }
  const fits =
    typeof step === 'number' ? Array.isArray(node) && step < node.length : isRecord(node) && step !== '__proto__'
  if (step === undefined || !fits) return `does not exist: ${formatPath(walked) || 'the top'} has no place for ${step}`
  const parent = node as JsonObject
  const present = Object.hasOwn(parent, step) ? parent[step] : undefined
  if (rest.length > 0) {
    parent[step] = present ?? {}
    return update(parent[step], rest, [...walked, step], change)
  }
  const changed = change(present)
  if (typeof changed !== 'string') return changed.problem
  parent[step] = changed
  return undefined
}
