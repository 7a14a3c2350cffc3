import { readdir, readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { HelmError, updateFailure, type Workspace } from './program.ts'
import type { RemoteSource } from './source.ts'

const MAX_ARCHIVE_MIB = 64

const NETWORK_VARIABLES = ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY']
  .flatMap((name) => [name, name.toLowerCase()])
  .concat('SSL_CERT_FILE', 'SSL_CERT_DIR')

export async function download(source: RemoteSource, workspace: Workspace): Promise<Buffer> {
  const env = Object.fromEntries(NETWORK_VARIABLES.map((name) => [name, process.env[name]]))
  try {
    const locate = source.repo.startsWith('oci:') ? inRegistry : inRepository
    const args = await locate(source, workspace, env)
    await workspace.helm(['pull', ...args, ...(source.version ? [`--version=${source.version}`] : [])], env)
  } catch (error) {
    throw error instanceof HelmError ? new Error(withAdvice(error.message, source)) : error
  }
  return readArchive(workspace)
}

/** The one that Helm has just pulled or packaged. */
export async function readArchive({ dir }: Workspace): Promise<Buffer> {
  const name = (await readdir(dir)).find((file) => file.endsWith('.tgz'))
  if (!name) throw new Error('Helm gave no chart archive')
  if ((await stat(join(dir, name))).size > MAX_ARCHIVE_MIB * 2 ** 20)
    throw new Error(`the chart is larger than the limit of ${MAX_ARCHIVE_MIB} MiB`)
  return readFile(join(dir, name))
}

/** Helm sends a repository's login to that host alone, wherever its index points. */
async function inRepository(
  { repo, name, login }: RemoteSource,
  { write, helm }: Workspace,
  env: NodeJS.ProcessEnv,
): Promise<string[]> {
  await write('repositories.json', JSON.stringify({ repositories: [{ name: 'source', url: repo, ...login }] }))
  const config = '--repository-config=repositories.json'
  // Helm 3 exits with 0 when an index cannot be had.
  const cause = updateFailure(await helm(['repo', 'update', config], env))
  if (cause) throw new HelmError(cause)
  return [`source/${name}`, config]
}

async function inRegistry({ repo, name, login }: RemoteSource, { write }: Workspace): Promise<string[]> {
  const { host, hostname } = new URL(repo)
  // Docker Hub's logins are filed under an older address.
  const key = /^(?:registry-1\.)?docker\.io$/.test(host) ? 'https://index.docker.io/v1/' : host
  const auth = login && Buffer.from(`${login.username}:${login.password}`).toString('base64')
  await write('registry.json', JSON.stringify({ auths: auth ? { [key]: { auth } } : {} }))
  // As for Docker, a registry on this machine needs no TLS.
  const isLocal = /^(?:localhost|127\.[\d.]+|\[::1\])$/.test(hostname)
  return [
    `${repo.replace(/(?<!\/)\/+$/, '')}/${name}`,
    '--registry-config=registry.json',
    ...(isLocal ? ['--plain-http'] : []),
  ]
}

function withAdvice(said: string, { login }: RemoteSource): string {
  const text = (login ? said.replaceAll(login.password, '***') : said).replace(/\(try 'helm repo update'\)[.:]? ?/, '')
  return `${text.replace(/(?<![.\s])[.\s]+$/, '')}. ${adviceOn(text, login !== undefined)}`
}

function adviceOn(text: string, hasLogin: boolean): string {
  if (/(?:: |code )40[13]\b|unauthorized|denied|credential not found/i.test(text)) {
    return hasLogin
      ? 'Check the username and password in the Secret that spec.chart.secret names'
      : 'The repository wants a login: name a Secret with one in spec.chart.secret'
  }
  if (/not found|no chart|could not locate a version|constraint/i.test(text))
    return 'Check repo, name and version in spec.chart'
  return 'Check that the operator can reach the repository, or name another in spec.chart.repo. Without spec.chart, --dapr-chart gives the operator a local chart'
}
