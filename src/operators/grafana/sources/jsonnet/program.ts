import type { ReadContext } from 'keelson'
import type { Path } from 'keelson/kube'
import type { ValueSource } from '../../api/common.ts'
import type { SourceSpec } from '../../api/sources.ts'
import { readValue, type Value } from '../../values.ts'
import { unresolvable } from '../text.ts'

/** A model that has yet to be evaluated. */
export interface Program {
  /** JSON for all that its result depends on. */
  input: Pick<SourceSpec, 'jsonnet' | 'jsonnetLib' | 'libraries'> & { variables: [name: string, value: string][] }
  /** Those of the variables that came from Secrets. */
  secrets: Value[]
  /** The field that contains it. */
  path: Path
}

export async function programOf(spec: SourceSpec, path: Path, context: ReadContext): Promise<Program> {
  const { jsonnet, jsonnetLib, libraries, envFrom = [], envs = [] } = spec
  const variables = new Map<string, string>()
  const secrets: Value[] = []
  const read = async (name: string, source: ValueSource, at: Path): Promise<void> => {
    const value = await readValue(source, at, context)
    if (value) variables.set(name, value.bytes.toString())
    if (value && source.secretKeyRef) secrets.push(value)
  }
  for (const [index, source] of envFrom.entries())
    await read((source.secretKeyRef ?? source.configMapKeyRef)?.key ?? '', source, ['spec', 'envFrom', index])
  for (const [index, { name, value, valueFrom }] of envs.entries()) {
    if (!value && valueFrom && Object.keys(valueFrom).length > 0)
      await read(name, valueFrom, ['spec', 'envs', index, 'valueFrom'])
    else variables.set(name, value ?? '')
  }
  const bad = [...variables.keys()].find((name) => !/^[^-=\0][^=\0]{0,252}$/.test(name))
  if (bad !== undefined)
    throw unresolvable(
      ['spec', 'envs'],
      `"${bad.slice(0, 60)}" cannot name a variable: it needs 1 to 253 characters, no = and no - in front`,
    )
  return { input: { jsonnet, jsonnetLib, libraries, variables: [...variables] }, secrets, path }
}
