import { Option } from 'commander'
import { toJson } from '../kube/large-integers.ts'
import type { Manifest } from '../kube/manifests.ts'
import { describe, type KubeObject } from '../kube/objects.ts'
import { toYaml } from '../kube/yaml.ts'
import { type Finding, formatProblem } from '../runtime/controller/problems.ts'

export const ANSWER_IS_NO = 1
export const COULD_NOT_RUN = 2

export type ObjectFormat = 'yaml' | 'json'

export function objectFormatOption(): Option {
  return new Option('-o, --output <format>', 'YAML documents, or a JSON List').choices(['yaml', 'json']).default('yaml')
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`)
}

/** Progress or a complaint, on standard error. */
export function tell(text: string): void {
  process.stderr.write(`${text}\n`)
}

export function printObjects(items: KubeObject[], format: ObjectFormat): void {
  if (format === 'json') print(toJson({ apiVersion: 'v1', kind: 'List', items }, 2))
  else process.stdout.write(items.map(toYaml).join('---\n'))
}

export function report(level: 'error' | 'warning' | 'note', problems: Finding[], { object, locate }: Manifest): void {
  for (const problem of problems)
    tell(`${locate(problem.path ?? [])}: ${level}: ${describe(object)}: ${formatProblem(problem)}`)
}

/** A command as it can be pasted into a shell. */
export function shellWords(words: string[]): string {
  return words.map((word) => (/^[-\w./=:,@]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ')
}
