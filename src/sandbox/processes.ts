import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { pause } from '../kube/backoff.ts'

/** Reads lists of process groups until its input ends, which happens however we die, and kills those of the last list. */
const REAPER = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done'

const RESTART_PAUSE_MS = 250

export interface Daemon {
  name: string
  command: string
  args: string[]
  env?: NodeJS.ProcessEnv
  logFile: string
  onStart?(pid: number): void
}

/** Child processes that cannot outlive this one, even if it is killed. */
export class ProcessGroup {
  readonly #reaper = spawn('/bin/sh', ['-c', REAPER], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
  readonly #running = new Map<ChildProcess, string>()
  readonly #stopping = new AbortController()
  readonly #failure = new AbortController()
  #onRestart?: (name: string) => void

  constructor() {
    this.#reaper.stdin.on('error', () => {})
  }

  /** Aborts, with the end of its log, when a daemon exits before `keepAlive` is called. */
  get failed(): AbortSignal {
    return this.#failure.signal
  }

  /** From now on a daemon that exits is started again. */
  keepAlive(onRestart: (name: string) => void): void {
    this.#onRestart = onRestart
  }

  start(daemon: Daemon): void {
    const { name, command, args, env = {}, logFile } = daemon
    const log = openSync(logFile, 'a')
    const { child, ended } = this.#spawn(name, command, args, { env, stdio: ['ignore', log, log] })
    closeSync(log)
    if (child.pid) daemon.onStart?.(child.pid)
    ended.then(async (failure = 'exited') => {
      const { signal } = this.#stopping
      if (!this.#onRestart)
        return this.#failure.abort(new Error(`${name} ${failure}. The end of ${logFile}:\n${tail(logFile)}`))
      await pause(RESTART_PAUSE_MS, signal)
      if (signal.aborted) return
      this.#onRestart(name)
      this.start(daemon)
    })
  }

  /** Runs a program to its end, with its output on our standard error. */
  async run(
    command: string,
    args: string[],
    { env, input, signal }: { env?: NodeJS.ProcessEnv; input?: string; signal: AbortSignal },
  ): Promise<void> {
    signal.throwIfAborted()
    const { child, ended } = this.#spawn(basename(command), command, args, { env, signal, stdio: ['pipe', 2, 2] })
    child.stdin?.on('error', () => {}).end(input)
    const failure = await ended
    signal.throwIfAborted()
    if (failure) throw new ProgramFailed(`${basename(command)} ${failure}`)
  }

  /** Kills everything. The daemon named `first` gets a few seconds to stop by itself, while the others still serve it. */
  async stop(first?: string): Promise<void> {
    this.#stopping.abort()
    for (const [child, name] of this.#running) {
      if (name === first && child.kill('SIGTERM'))
        await once(child, 'exit', { signal: AbortSignal.timeout(5000) }).catch(() => {})
    }
    const alive = [this.#reaper, ...this.#running.keys()].filter(
      (child) => child.exitCode === null && child.signalCode === null,
    )
    const exits = alive.map((child) => once(child, 'exit').catch(() => {}))
    this.#reaper.stdin.end()
    // The reaper does this too, and also reaches what these have started, unless somebody has killed it.
    for (const child of this.#running.keys()) child.kill('SIGKILL')
    await Promise.all(exits)
  }

  /** `ended` says what went wrong, if anything did. */
  #spawn(
    name: string,
    command: string,
    args: string[],
    options: SpawnOptions,
  ): { child: ChildProcess; ended: Promise<string | undefined> } {
    this.#stopping.signal.throwIfAborted()
    // In a group of its own, so that Ctrl-C reaches us alone and we choose the order.
    const child = spawn(command, args, { ...options, detached: true })
    const ended = new Promise<string | undefined>((resolve) => {
      child.on('error', (error) => child.pid === undefined && resolve(`could not be started: ${error.message}`))
      child.on('exit', (code, signal) => {
        this.#running.delete(child)
        this.#tellReaper()
        resolve(code === 0 ? undefined : signal ? `was ended by ${signal}` : `exited with code ${code}`)
      })
    })
    if (child.pid) this.#running.set(child, name)
    this.#tellReaper()
    return { child, ended }
  }

  #tellReaper(): void {
    if (this.#reaper.stdin.writable)
      this.#reaper.stdin.write(`${[...this.#running.keys()].map(({ pid }) => pid).join(' ')}\n`)
  }
}

/** A program ran and said no. Its own output has told the user why. */
export class ProgramFailed extends Error {
  override readonly name = 'ProgramFailed'
}

function tail(file: string): string {
  return readFileSync(file, 'utf8').trimEnd().split('\n').slice(-12).join('\n')
}
