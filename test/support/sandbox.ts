import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { launchKeelson, temporaryDir } from './process.ts'

/** Runs `keelson sandbox` as a user would, and resolves once its kubeconfig has appeared. */
export async function startSandbox(args = [], { showProgress = false, ...options } = {}) {
  const { path: dir, remove } = temporaryDir()
  const running = launchKeelson(['sandbox', '--dir', dir, ...args], options)
  if (showProgress) running.child.stderr.pipe(process.stderr)
  while (!existsSync(join(dir, 'kubeconfig'))) {
    const exit = await Promise.race([running.ended, setTimeout(100)])
    if (exit) throw new Error(`the sandbox exited with ${exit.code}:\n${exit.stderr}`)
  }
  running.child.stderr.unpipe(process.stderr).resume()
  return {
    dir,
    running,
    async stop() {
      running.child.kill('SIGTERM')
      await running.ended
      remove()
    },
  }
}
