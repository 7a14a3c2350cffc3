import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { OPERATORS } from '../../src/operators/index.ts'
import { launchKeelson, temporaryDir } from './process.ts'

/** Dapr's operator has every permission, so beside it no test could show that the others ask for all that they need. */
function withoutDapr(args) {
  if (args.some((arg) => arg.startsWith('--operators'))) return args
  const others = OPERATORS.map(({ name }) => name).filter((name) => name !== 'dapr')
  return [...args, ...(args.includes('--') ? [] : ['--']), `--operators=${others}`]
}

/** Runs `keelson sandbox` as a user would, and resolves once its kubeconfig has appeared. */
export async function startSandbox(args = [], { showProgress = false, ...options } = {}) {
  const { path: dir, remove } = temporaryDir()
  const running = launchKeelson(['sandbox', '--dir', dir, ...withoutDapr(args)], options)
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
