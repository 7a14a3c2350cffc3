import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { generatedFiles, REFERENCE, ROOT } from './generated-files.ts'

it('finds no generated file that is stale, missing or left over', () => {
  const files = generatedFiles()
  const read = (path) => (existsSync(new URL(path, ROOT)) ? readFileSync(new URL(path, ROOT), 'utf8') : undefined)
  const paths = new Set([
    ...Object.keys(files),
    ...readdirSync(new URL(REFERENCE, ROOT)).map((name) => REFERENCE + name),
  ])
  const stale = [...paths].filter((path) => read(path) !== files[path])
  expect(stale, 'run `npm run generate`').toEqual([])
})
