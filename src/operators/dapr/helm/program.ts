import { type ExecFileException, execFile } from 'node:child_process'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

const MAX_OUTPUT_MIB = 64
const MAX_ERROR_LENGTH = 2000

/** Helm ran and said no. The message is its own. */
export class HelmError extends Error {
  override readonly name = 'HelmError'
}

/** A private folder that is all the home Helm has, so that it finds nobody's kubeconfig, plugins, logins or caches. */
export interface Workspace {
  dir: string
  /** Secrets and values reach Helm this way, since any user of the machine can read a command line. */
  write(name: string, content: string | Buffer): Promise<void>
  /** Resolves to its standard output. */
  helm(args: string[], env?: NodeJS.ProcessEnv): Promise<string>
}

export const KUBECONFIG_FILE = 'kubeconfig'

/** Helm is killed when `signal` aborts, and the folder is removed however `use` ends. */
export async function inWorkspace<T>(signal: AbortSignal, use: (workspace: Workspace) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), 'keelson-helm-'))
  const isolated = { PATH: process.env.PATH, HOME: dir, TMPDIR: dir, KUBECONFIG: join(dir, KUBECONFIG_FILE) }
  try {
    return await use({
      dir,
      write: (name, content) => writeFile(join(dir, name), content, { mode: 0o600 }),
      async helm(args, env) {
        const running = promisify(execFile)('helm', args, {
          cwd: dir,
          env: { ...env, ...isolated },
          maxBuffer: MAX_OUTPUT_MIB * 2 ** 20,
          killSignal: 'SIGKILL',
        })
        // With `signal` as an option, execFile would send SIGTERM, which Helm catches.
        const kill = (): boolean => running.child.kill('SIGKILL')
        signal.addEventListener('abort', kill)
        if (signal.aborted) kill()
        try {
          return (await running).stdout
        } catch (error) {
          throw signal.aborted
            ? new Error('Helm took too long, and was stopped')
            : explain(error as ExecFileException, dir)
        } finally {
          signal.removeEventListener('abort', kill)
        }
      },
    })
  } finally {
    await rm(dir, { recursive: true, force: true })
  }
}

/** `repo update` gives the cause of a failure on standard output. */
export function updateFailure(stdout: string): string | undefined {
  return /Unable to get an update from .*\n\s*(.*)/.exec(stdout)?.[1]
}

function explain({ code, signal, stdout = '', stderr = '' }: ExecFileException, dir: string): Error {
  if (code === 'ENOENT') return new Error('there is no helm on PATH. Install Helm 3.13 or later: https://helm.sh')
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
    return new HelmError(`the chart's output is larger than the limit of ${MAX_OUTPUT_MIB} MiB`)
  if (typeof code !== 'number') return new Error(`helm ${signal ? `was ended by ${signal}` : `cannot be run: ${code}`}`)
  const text =
    updateFailure(stdout) ??
    stderr.slice(Math.max(0, stderr.search(/^Error: /m))).replace(/^Error: |Use --debug flag.*/g, '')
  // The folder's name differs each time, and would make each retry a new status.
  return new HelmError(text.replaceAll(`${dir}/`, '').replace(/\s+/g, ' ').trim().slice(0, MAX_ERROR_LENGTH))
}
