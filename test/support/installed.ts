import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { launch, ROOT, temporaryDir } from './process.ts'

/** A user's project outside the checkout. It has the files that the package publishes, and only the dependencies that it declares. */
export function projectWithKeelson() {
  const { path, remove } = temporaryDir()
  const { files, dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  for (const file of ['package.json', 'LICENSE', ...files])
    cpSync(join(ROOT, file), join(path, 'node_modules/keelson', file), { recursive: true })
  for (const name of Object.keys(dependencies)) {
    mkdirSync(dirname(join(path, 'node_modules', name)), { recursive: true })
    symlinkSync(join(ROOT, 'node_modules', name), join(path, 'node_modules', name))
  }
  writeFileSync(join(path, 'package.json'), '{ "type": "module" }')
  const run = (command, args) => launch(command, args, { cwd: path }).ended
  return {
    path,
    remove,
    start: (...args) => launch(process.execPath, args, { cwd: path }),
    node: (...args) => run(process.execPath, args),
    compile: (...sources) =>
      run(join(ROOT, 'node_modules/.bin/tsc'), ['--strict', '--module', 'nodenext', '--types', 'node', ...sources]),
  }
}
