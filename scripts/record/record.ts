import { existsSync, readFileSync } from 'node:fs'
import packageJson from '../../package.json' with { type: 'json' }
import { OWN_COMMANDS } from '../../src/cli/own-commands.ts'
import { compareText } from '../../src/kube/json.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { apiPage } from './api-page.ts'
import { readEntries } from './declarations.ts'
import { commandFacts, exportFacts, fieldFacts } from './facts.ts'

/** What holds now, by the file that records it. The library has to have been built. */
export function currentFacts(): Record<string, string[]> {
  const program = { ...packageJson, operators: OPERATORS, commands: OWN_COMMANDS }
  return {
    'promises/exports.txt': exportFacts(readEntries()),
    'promises/commands.txt': commandFacts(program),
    'promises/fields.txt': fieldFacts(program),
  }
}

export function recordedFacts(path: string): string[] {
  const file = new URL(`../../${path}`, import.meta.url)
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : []
}

/** By path. A record only ever gains lines here, so that no break can be waved through by regenerating it. */
export function recordFiles(): Record<string, string> {
  const records = Object.entries(currentFacts()).map(([path, facts]) => {
    const lines = [...new Set([...recordedFacts(path), ...facts])].sort(compareText)
    return [path, `${lines.join('\n')}\n`]
  })
  return { ...Object.fromEntries(records), 'docs/api.md': apiPage(readEntries()) }
}
