import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { gzipSync } from 'node:zlib'
import type { Command } from 'commander'
import { shellWords, tell } from './output.ts'
import type { Program } from './program.ts'

export function addInitCommand(root: Command, program: Program): void {
  root
    .command('init')
    .description('make a project for an operator of your own, with a controller, a test and a Dockerfile')
    .argument('<dir>', 'a new or empty folder, whose name becomes that of the program')
    .action((dir: string) => init(program, dir))
}

async function init({ version }: Program, dir: string): Promise<void> {
  const name = basename(resolve(dir))
  if (!/^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/.test(name) || name === 'keelson')
    throw new Error(
      `"${name}" cannot name a program. Use up to 40 lower-case letters, digits and dashes, with a letter first, and not "keelson"`,
    )
  if (existsSync(dir) && (await readdir(dir)).some((entry) => entry !== '.git')) throw new Error(`${dir} is not empty`)
  const archive = `keelson-${version}.tgz`
  const { projectFiles } = await import('./project-files.ts')
  const files = { ...projectFiles(name, archive), [archive]: await packedLibrary() }
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true })
    await writeFile(join(dir, path), content)
  }
  tell(`Made ${name}. To test it:\n\n  ${shellWords(['cd', dir])}\n  npm install\n  npm test`)
}

/** The library is in no registry, so the project gets a copy of this very one, as `npm pack` would make it. */
async function packedLibrary(): Promise<Buffer> {
  const root = dirname(createRequire(import.meta.url).resolve('keelson/package.json'))
  if (!existsSync(join(root, 'dist/lib')))
    throw new Error(`the library is not built. In ${root}, run: npm run build -- --library`)
  const built = await readdir(join(root, 'dist'), { recursive: true, withFileTypes: true })
  const paths = built
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
  const entries = []
  for (const path of ['package.json', 'LICENSE', ...paths]) {
    const body = await readFile(join(root, path))
    entries.push({ header: { name: `package/${path}`, size: body.length }, body })
  }
  return gzipSync(await (await import('modern-tar')).packTar(entries))
}
