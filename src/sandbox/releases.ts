import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { messageOf } from '../kube/errors.ts'
import type { ProcessGroup } from './processes.ts'

export const KUBERNETES_VERSION = '1.34.3'
export const HELM_VERSION = '4.2.0'
export const JSONNET_VERSION = '0.21.0'
const ETCD_VERSION = '3.6.5'

const ARCHITECTURES: Record<string, string> = { x64: 'amd64', arm64: 'arm64', ppc64: 'ppc64le', s390x: 's390x' }

const ORIGINS = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
  helm: 'https://get.helm.sh',
  jsonnet: 'https://github.com/google/go-jsonnet/releases/download',
}

export interface DownloadOptions {
  processes: ProcessGroup
  progress(message: string): void
  signal: AbortSignal
  origins?: typeof ORIGINS
}

/** Downloads the programs from their makers into `dir`, and checks each against its published SHA-256. */
export async function downloadReleases(dir: string, options: DownloadOptions): Promise<void> {
  const { origins = ORIGINS } = options
  const architecture = linuxArchitecture()
  await mkdir(dir, { recursive: true })

  for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl']) {
    const url = `${origins.kubernetes}/v${KUBERNETES_VERSION}/bin/linux/${architecture}/${name}`
    await download(url, `${url}.sha256`, dir, options)
  }
  const release = `${origins.etcd}/v${ETCD_VERSION}`
  const folder = `etcd-v${ETCD_VERSION}-linux-${architecture}`
  const archive = await download(`${release}/${folder}.tar.gz`, `${release}/SHA256SUMS`, dir, options)
  await extract(archive, `${folder}/etcd`, dir, options)
}

export async function downloadHelm(dir: string, options: DownloadOptions): Promise<void> {
  const { origins = ORIGINS } = options
  const folder = `linux-${linuxArchitecture()}`
  await mkdir(dir, { recursive: true })
  const url = `${origins.helm}/helm-v${HELM_VERSION}-${folder}.tar.gz`
  await extract(await download(url, `${url}.sha256sum`, dir, options), `${folder}/helm`, dir, options)
}

export async function downloadJsonnet(dir: string, options: DownloadOptions): Promise<void> {
  const { origins = ORIGINS, processes, signal } = options
  const release = `${origins.jsonnet}/v${JSONNET_VERSION}`
  const architecture = linuxArchitecture().replace('amd64', 'x86_64')
  await mkdir(dir, { recursive: true })
  const archive = await download(
    `${release}/go-jsonnet_Linux_${architecture}.tar.gz`,
    `${release}/checksums.txt`,
    dir,
    options,
  )
  await processes.run('tar', ['-xzf', archive, '-C', dir, '--no-same-owner', 'jsonnet'], { signal })
  await rm(archive)
}

function linuxArchitecture(): string {
  const architecture = ARCHITECTURES[process.arch]
  if (process.platform === 'linux' && architecture) return architecture
  throw new Error(`without a conda client, nothing can be downloaded for ${process.platform} on ${process.arch}`)
}

async function extract(
  archive: string,
  file: string,
  dir: string,
  { processes, signal }: DownloadOptions,
): Promise<void> {
  await processes.run('tar', ['-xzf', archive, '-C', dir, '--no-same-owner', '--strip-components=1', file], { signal })
  await rm(archive)
}

async function download(
  url: string,
  checksumsUrl: string,
  dir: string,
  { progress, signal }: DownloadOptions,
): Promise<string> {
  const name = basename(url)
  const path = join(dir, name)
  progress(`Downloading ${url}`)
  // A line is a sum, with the file's name after it if the list has more than one.
  const lines = (await (await get(checksumsUrl, signal)).text()).split('\n').map((line) => line.trim().split(/\s+/))
  const [expected] = lines.find(([, file]) => file === name) ?? lines[0] ?? []
  await writeFile(path, (await get(url, signal)).body ?? '', { mode: 0o755 })
  const hash = createHash('sha256')
  await pipeline(createReadStream(path), hash)
  if (hash.digest('hex') !== expected) throw new Error(`${url} does not match its published checksum`)
  return path
}

async function get(url: string, signal: AbortSignal): Promise<Response> {
  const response = await fetch(url, { signal }).catch((error: Error) => {
    throw new Error(`cannot reach ${url}: ${messageOf(error.cause ?? error)}`)
  })
  if (!response.ok) throw new Error(`${url} answered ${response.status}`)
  return response
}
