import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const KEELSON = join(ROOT, 'dist/keelson.js')

/** Starts a program. `stdout` and `stderr` grow as it runs, and `ended` gives them with the exit code. */
export function launch(command, args, { input = '', ...options } = {}) {
  const child = spawn(command, args, { cwd: ROOT, ...options })
  const running = { child, stdout: '', stderr: '' }
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      running[stream] += text
    })
  }
  child.stdin.on('error', () => {}).end(input)
  running.ended = once(child, 'close').then(([code]) => ({ code, stdout: running.stdout, stderr: running.stderr }))
  return running
}

export function launchKeelson(args, options) {
  return launch(process.execPath, [KEELSON, ...args], options)
}

export function keelson(args, options) {
  return launchKeelson(args, options).ended
}

export function temporaryDir() {
  const path = mkdtempSync(join(tmpdir(), 'keelson-test-'))
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) }
}
