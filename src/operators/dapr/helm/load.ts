import { readFile, stat } from 'node:fs/promises'
import { dig, parseYaml, sha256 } from 'keelson/kube'
import { recallChart, rememberChart } from './chart-cache.ts'
import { download, readArchive } from './download.ts'
import { inWorkspace, type Workspace } from './program.ts'
import { type Chart, type ChartSource, isExactVersion, type RemoteSource } from './source.ts'

export function loadChart(source: ChartSource, signal: AbortSignal): Promise<Chart> {
  return inWorkspace(signal, (workspace) =>
    'path' in source ? loadLocal(source.path, workspace) : loadRemote(source, workspace),
  )
}

async function loadLocal(path: string, workspace: Workspace): Promise<Chart> {
  if (!(await stat(path)).isDirectory()) return inspect(await readFile(path), workspace)
  await workspace.helm(['package', path])
  return inspect(await readArchive(workspace), workspace)
}

async function loadRemote(source: RemoteSource, workspace: Workspace): Promise<Chart> {
  const kept = isExactVersion(source.version) ? await recallChart(source) : undefined
  const recalled = kept && (await inspect(kept, workspace).catch(() => undefined))
  if (recalled) return recalled
  const chart = await inspect(await download(source, workspace), workspace)
  const version = isExactVersion(source.version) ? source.version : chart.version
  // A full disk must not fail what has been fetched.
  await rememberChart({ ...source, version }, chart.archive).catch(() => {})
  return chart
}

async function inspect(archive: Buffer, { write, helm }: Workspace): Promise<Chart> {
  await write('chart', archive)
  const about = parseYaml(await helm(['show', 'chart', './chart']))
  const digest = sha256(archive)
  return { name: String(dig(about, 'name')), version: String(dig(about, 'version')), archive, digest }
}
