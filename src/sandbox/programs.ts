import { accessSync, constants, statSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, delimiter, join, resolve } from 'node:path'
import { messageOf } from '../kube/errors.ts'
import type { ProcessGroup } from './processes.ts'
import { downloadReleases, KUBERNETES_VERSION } from './releases.ts'

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'] as const

/** The path of each. */
export type Programs = Record<(typeof PROGRAMS)[number], string>

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda']
const CONDA_PACKAGES = [`kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`, 'etcd']

export interface ProgramOptions {
  env: NodeJS.ProcessEnv
  processes: ProcessGroup
  progress(message: string): void
  signal: AbortSignal
  download?: typeof downloadReleases
}

/** Takes each program from `PATH`, else from a cache in the user's home, which it fills if need be. */
export async function findPrograms(options: ProgramOptions): Promise<Programs> {
  const { env, progress, signal } = options
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keelson', `kubernetes-${KUBERNETES_VERSION}`)
  const locate = (name: string): string | undefined => findExecutable(name, [...pathOf(env), join(cache, 'bin')])
  const missing = (): string[] => PROGRAMS.filter((name) => !locate(name))

  if (missing().length > 0) {
    progress(`Installing ${missing().join(', ')} into ${cache}. This is done once.`)
    try {
      await fillCache(cache, options)
      if (missing().length > 0) throw new Error(`the cache is incomplete: delete ${cache}`)
    } catch (cause) {
      signal.throwIfAborted()
      throw new Error(
        `cannot find or install ${missing().join(', ')}: ${messageOf(cause)}\n` +
          'Install micromamba (https://mamba.readthedocs.io) and start again, or put these programs on PATH: ' +
          'Kubernetes has them at https://kubernetes.io/releases/download, and etcd at https://etcd.io.',
        { cause },
      )
    }
  }
  return Object.fromEntries(PROGRAMS.map((name) => [name, locate(name)])) as Programs
}

/** Installs beside the cache and then renames, so that an interrupted or concurrent install leaves no half of one. */
async function fillCache(
  cache: string,
  { env, processes, progress, signal, download = downloadReleases }: ProgramOptions,
): Promise<void> {
  await mkdir(join(cache, '..'), { recursive: true })
  const staging = await mkdtemp(`${cache}.partial-`)
  const prefix = join(staging, 'prefix')
  const started = performance.now()
  const ticker = setInterval(
    () => progress(`  still installing, after ${Math.round((performance.now() - started) / 1000)} s`),
    10_000,
  )
  try {
    const conda = CONDA_CLIENTS.map((name) => findExecutable(name, pathOf(env))).find(Boolean)
    if (conda) {
      progress(`Fetching ${CONDA_PACKAGES.join(', ')} from conda-forge with ${basename(conda)}`)
      await processes.run(
        conda,
        [
          'create',
          '--yes',
          '--quiet',
          '--prefix',
          prefix,
          '--override-channels',
          '--channel',
          'conda-forge',
          ...CONDA_PACKAGES,
        ],
        { env, signal },
      )
    } else {
      await download(join(prefix, 'bin'), { processes, progress, signal })
    }
    await rename(prefix, cache).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOTEMPTY' && error.code !== 'EEXIST') throw error
    })
  } finally {
    clearInterval(ticker)
    await rm(staging, { recursive: true, force: true, maxRetries: 3 })
  }
}

function pathOf(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? '').split(delimiter).filter(Boolean)
}

function findExecutable(name: string, dirs: string[]): string | undefined {
  return dirs
    .map((dir) => resolve(dir, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK)
        return statSync(path).isFile()
      } catch {
        return false
      }
    })
}
