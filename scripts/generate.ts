// Rewrites every generated file. Run it after any change to a kind, a flag or an export, or to what a controller declares.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { generatedFiles, REFERENCE, ROOT } from './generated-files.ts'

const files = generatedFiles()
// The page of a kind that is gone goes too.
rmSync(new URL(REFERENCE, ROOT), { recursive: true, force: true })
for (const [path, content] of Object.entries(files)) {
  const file = new URL(path, ROOT)
  mkdirSync(new URL('.', file), { recursive: true })
  writeFileSync(file, content)
}
