import { accessSync, constants, statSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { basename, delimiter, join, resolve } from 'node:path'
import { messageOf } from '../kube/errors.ts'
import type { ProcessGroup } from './processes.ts'
import {
  downloadHelm,
  downloadJsonnet,
  downloadReleases,
  HELM_VERSION,
  JSONNET_VERSION,
  KUBERNETES_VERSION,
} from './releases.ts'

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'] as const

/** The path of each. */
export type Programs = Record<(typeof PROGRAMS)[number], string>

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda']

/** Programs that are installed together, into a folder of their own in the cache. */
interface Bundle {
  folder: string
  programs: readonly string[]
  condaPackages: string[]
  /** By name, programs to write beside conda's. */
  condaScripts?: Record<string, string>
  download: typeof downloadReleases
  /** Where to get them by hand. */
  homes: string
}

const CONTROL_PLANE: Bundle = {
  folder: `kubernetes-${KUBERNETES_VERSION}`,
  programs: PROGRAMS,
  condaPackages: [`kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`, 'etcd'],
  download: downloadReleases,
  homes: 'Kubernetes has them at https://kubernetes.io/releases/download, and etcd at https://etcd.io',
}

const HELM: Bundle = {
  folder: `helm-${HELM_VERSION}`,
  programs: ['helm'],
  condaPackages: [`kubernetes-helm=${HELM_VERSION}`],
  download: downloadHelm,
  homes: 'Helm is at https://helm.sh',
}

/** conda-forge has the evaluator only as a module for Python. This gives it as much of its command line as we use. */
const JSONNET_COMMAND = `#!/bin/sh
exec "\${0%/*}/python" -I -X utf8 -c '
import sys, _jsonnet
*flags, _, main = sys.argv[1:]
pairs = list(zip(flags[::2], flags[1::2]))
paths = [value for flag, value in pairs if flag == "-J"]
files = [value.split("=", 1) for flag, value in pairs if flag == "--ext-str-file"]
try:
    print(_jsonnet.evaluate_file(main, jpathdir=paths, ext_vars={name: open(file, newline="").read() for name, file in files}))
except RuntimeError as error:
    sys.exit(str(error))
' "$@"
`

const JSONNET: Bundle = {
  folder: `jsonnet-${JSONNET_VERSION}`,
  programs: ['jsonnet'],
  condaPackages: [`jsonnet=${JSONNET_VERSION}`],
  condaScripts: { jsonnet: JSONNET_COMMAND },
  download: downloadJsonnet,
  homes: 'Jsonnet is at https://github.com/google/go-jsonnet',
}

/** What the operator runs, each for one feature alone. */
const TOOLS = { helm: HELM, jsonnet: JSONNET }

export type Tool = keyof typeof TOOLS

export interface ProgramOptions {
  env: NodeJS.ProcessEnv
  processes: ProcessGroup
  progress(message: string): void
  signal: AbortSignal
  download?: typeof downloadReleases
}

export async function findPrograms(options: ProgramOptions): Promise<Programs> {
  return (await find(CONTROL_PLANE, options)) as Programs
}

/** Resolves to an environment with the tool on its `PATH`. */
export async function provideTool(tool: Tool, options: ProgramOptions): Promise<NodeJS.ProcessEnv> {
  await find(TOOLS[tool], options)
  return { ...options.env, PATH: pathWithTools(options.env) }
}

/** `PATH`, and after it the folders into which a sandbox installs the tools. */
export function pathWithTools(env: NodeJS.ProcessEnv): string {
  const caches = Object.values(TOOLS).map((bundle) => join(cacheOf(bundle, env), 'bin'))
  return [...new Set([...pathOf(env), ...caches])].join(delimiter)
}

function cacheOf({ folder }: Bundle, env: NodeJS.ProcessEnv): string {
  return resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keelson', folder)
}

/** Takes each program from `PATH`, else from a cache in the user's home, which it fills if need be. */
async function find(bundle: Bundle, options: ProgramOptions): Promise<Record<string, string | undefined>> {
  const { env, progress, signal } = options
  const cache = cacheOf(bundle, env)
  const locate = (name: string): string | undefined => findExecutable(name, [...pathOf(env), join(cache, 'bin')])
  const missing = (): string[] => bundle.programs.filter((name) => !locate(name))

  if (missing().length > 0) {
    progress(`Installing ${missing().join(', ')} into ${cache}. This is done once.`)
    try {
      await fillCache(bundle, cache, options)
      if (missing().length > 0) throw new Error(`the cache is incomplete: delete ${cache}`)
    } catch (cause) {
      signal.throwIfAborted()
      throw new Error(
        `cannot find or install ${missing().join(', ')}: ${messageOf(cause)}\n` +
          'Install micromamba (https://mamba.readthedocs.io) and start again, or put these programs on PATH: ' +
          `${bundle.homes}.`,
        { cause },
      )
    }
  }
  return Object.fromEntries(bundle.programs.map((name) => [name, locate(name)]))
}

/** Installs beside the cache and then renames, so that an interrupted or concurrent install leaves no half of one. */
async function fillCache(
  bundle: Bundle,
  cache: string,
  { env, processes, progress, signal, download = bundle.download }: ProgramOptions,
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
      progress(`Fetching ${bundle.condaPackages.join(', ')} from conda-forge with ${basename(conda)}`)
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
          ...bundle.condaPackages,
        ],
        { env, signal },
      )
      for (const [name, text] of Object.entries(bundle.condaScripts ?? {}))
        await writeFile(join(prefix, 'bin', name), text, { mode: 0o755 })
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
