/** Runs the `jsonnet` program within limits. */
import { type ExecFileException, execFile } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { formatBytes } from '../../http/errors.ts'
import { MAX_MODEL_BYTES, TOO_LARGE } from '../text.ts'
import { BadProgram } from './imports.ts'

export interface Limits {
  seconds: number
  bytes: number
}

export const LIMITS: Limits = { seconds: 30, bytes: 192 * 2 ** 20 }

const WATCH_MS = 10

/** Resolves to its standard output. */
export async function runJsonnet(args: string[], cwd: string, signal: AbortSignal, limits: Limits): Promise<string> {
  const running = promisify(execFile)('jsonnet', args, {
    cwd,
    // Go collects harder as it nears this, and so stays below the limit if the program can.
    env: { PATH: process.env.PATH, GOMEMLIMIT: String(Math.round(limits.bytes * 0.75)), GOMAXPROCS: '1' },
    maxBuffer: MAX_MODEL_BYTES,
    timeout: limits.seconds * 1000,
    killSignal: 'SIGKILL',
    signal,
  })
  let isOverMemory = false
  // An image without a shell has no way to set a resource limit for a child.
  const watch = setInterval(async () => {
    const status = await readFile(`/proc/${running.child.pid}/status`, 'utf8').catch(() => '')
    isOverMemory ||= Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1]) * 1024 > limits.bytes
    if (isOverMemory) running.child.kill('SIGKILL')
  }, WATCH_MS)
  try {
    return (await running).stdout
  } catch (error) {
    signal.throwIfAborted()
    if (isOverMemory) throw new BadProgram(`it needs more than the limit of ${formatBytes(limits.bytes)} of memory`)
    throw explain(error as ExecFileException, limits)
  } finally {
    clearInterval(watch)
  }
}

function explain({ code, killed, stderr = '' }: ExecFileException, { seconds }: Limits): Error {
  if (code === 'ENOENT')
    return new Error('there is no jsonnet on PATH. Install it from https://github.com/google/go-jsonnet')
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return new BadProgram(TOO_LARGE)
  // On a busy node it may be in time at the next try.
  if (killed) return new Error(`it takes longer than the limit of ${seconds} s`)
  if (typeof code !== 'number') return new Error(`jsonnet cannot be run: ${code ?? 'it was ended'}`)
  return new BadProgram(stderr.replace(/^TRACE: .*$/gm, '').trim())
}
