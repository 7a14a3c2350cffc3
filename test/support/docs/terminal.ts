import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { Namespace } from '../../../src/kube/kinds.ts'
import { parseYaml } from '../../../src/kube/yaml.ts'
import { findPrograms } from '../../../src/sandbox/programs.ts'
import { KEELSON, launch, ROOT, temporaryDir } from '../process.ts'

/** A reader's shell: in what looks like a checkout, with `keelson` and `kubectl` aimed at a namespace of its own. */
export async function openTerminal(cluster, files) {
  const { name: namespace } = await cluster.namespace()
  const { kubectl } = await findPrograms({ env: process.env })
  const { path: dir, remove } = temporaryDir()
  const [cwd, bin] = ['checkout', 'bin'].map((name) => join(dir, name))
  for (const folder of [cwd, bin]) mkdirSync(folder)
  for (const folder of ['examples', 'deploy', 'dist']) symlinkSync(join(ROOT, folder), join(cwd, folder))
  for (const [name, text] of files) writeFileSync(join(cwd, name), text)
  writeFileSync(join(bin, 'keelson'), `#!/bin/sh\nexec '${process.execPath}' '${KEELSON}' "$@"\n`, { mode: 0o755 })

  const kubeconfig = parseYaml(readFileSync(cluster.kubeconfig, 'utf8'))
  kubeconfig.contexts[0].context.namespace = namespace
  const env = {
    ...process.env,
    PATH: [bin, dirname(kubectl), process.env.PATH].join(delimiter),
    KUBECONFIG: join(dir, 'kubeconfig'),
    KUBECACHEDIR: join(cluster.dir, 'kubectl'),
    NO_COLOR: '1',
  }
  writeFileSync(env.KUBECONFIG, JSON.stringify(kubeconfig))

  return {
    /** The output has both streams, and reads as if the namespace were `default`. */
    async run(script) {
      const { code, stdout } = await launch('bash', ['-euo', 'pipefail', '-c', `exec 2>&1\n${script}`], { cwd, env })
        .ended
      return { code, output: stdout.replaceAll(namespace, 'default') }
    },
    async close() {
      remove()
      await cluster.client.delete(Namespace, await cluster.client.get(Namespace, { name: namespace }))
    },
  }
}

/** In what a page shows, `...` stands for any text: within its line, or for any lines if it is alone on one. */
export function matchesShown(output, shown) {
  const tidied = (text) => text.trim().replace(/ +/g, ' ').replace(/ $/gm, '')
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  const lines = tidied(shown)
    .split('\n')
    .map((line) => (line.trim() === '...' ? '(?:.*\n)*' : `${line.split('...').map(literal).join('.*')}\n`))
  return new RegExp(`^${lines.join('')}$`).test(`${tidied(output)}\n`)
}
