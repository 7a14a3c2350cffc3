/** Keeps downloaded charts in the temporary folder, so that a restart needs no repository. A miss costs only a download. */
import { randomUUID } from 'node:crypto'
import { lstat, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { digestOf } from 'keelson/kube'
import type { RemoteSource } from './source.ts'

const MAX_CHARTS = 10

export async function recallChart(source: RemoteSource): Promise<Buffer | undefined> {
  const dir = await privateDir()
  return dir ? readFile(join(dir, fileOf(source))).catch(() => undefined) : undefined
}

export async function rememberChart(source: RemoteSource, archive: Buffer): Promise<void> {
  const dir = await privateDir()
  if (!dir) return
  const partial = join(dir, randomUUID())
  await writeFile(partial, archive)
  await rename(partial, join(dir, fileOf(source)))
  const files = await Promise.all(
    (await readdir(dir)).map(async (name) => ({ name, at: (await stat(join(dir, name))).mtimeMs })),
  )
  for (const { name } of files.sort((a, b) => b.at - a.at).slice(MAX_CHARTS)) await rm(join(dir, name), { force: true })
}

/** The login is part of the name, so that a wrong one is not hidden by what a right one has fetched. */
function fileOf({ repo, name, version, login }: RemoteSource): string {
  return `${digestOf({ repo, name, version, login })}.tgz`
}

/** A chart is applied with every permission, so a folder that another user could have filled is not used. */
async function privateDir(): Promise<string | undefined> {
  const uid = process.getuid?.()
  const dir = join(tmpdir(), `keelson-charts-${uid}`)
  await mkdir(dir, { mode: 0o700 }).catch(() => {})
  const found = await lstat(dir).catch(() => undefined)
  return found?.isDirectory() && found.uid === uid && (found.mode & 0o077) === 0 ? dir : undefined
}
