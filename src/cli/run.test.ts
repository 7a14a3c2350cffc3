import { readFileSync } from 'node:fs'
import { Command } from 'commander'
import { expect, it } from 'vitest'
import { OPERATORS } from '../operators/index.ts'
import { addRunCommand } from './run.ts'

it('has each of its flags and variables on the settings page', () => {
  const program = new Command()
  addRunCommand(program, { name: 'keelson', operators: OPERATORS })
  const page = readFileSync(new URL('../../docs/settings.md', import.meta.url), 'utf8')
  const documented = new Set(page.match(/--[-\w]+|[A-Z_]+/g))
  const general = (name) =>
    name.replace(/(?<=[-_])(java|nodejs|python|dotnet|go|apache.httpd|nginx)(?=[-_]|$)/i, 'LANGUAGE')
  const names = program.commands[0].options.flatMap(({ long, envVar }) => [long, envVar]).filter(Boolean)
  expect(names.length).toBeGreaterThan(50)
  expect(names.map(general).filter((name) => !documented.has(name))).toEqual([])
})
