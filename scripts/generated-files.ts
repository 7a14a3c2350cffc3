import { readFileSync } from 'node:fs'
import { generatedChartFiles } from '../src/install/chart.ts'
import { parseManifests } from '../src/kube/manifests.ts'
import type { KubeObject } from '../src/kube/objects.ts'
import { OPERATORS } from '../src/operators/index.ts'
import { argoCdPatch } from './argocd.ts'
import { recordFiles } from './record/record.ts'
import { referencePages } from './reference/pages.ts'

export const ROOT = new URL('..', import.meta.url)
/** A folder that contains nothing but generated files. */
export const REFERENCE = 'docs/reference/'

/** The content of each file that `npm run generate` writes, by its path in the checkout. */
export function generatedFiles(): Record<string, string> {
  const read = (...files: string[]): KubeObject[] =>
    files.flatMap((file) =>
      parseManifests(readFileSync(new URL(`deploy/monitoring/${file}`, ROOT), 'utf8'), file).map(
        ({ object }) => object,
      ),
    )
  const monitoring = {
    all: read('prometheus.yaml', 'dashboard.yaml'),
    stack: read('stacks.yaml', 'stacks-dashboard.yaml'),
  }
  return {
    // For `manifests`, which has no folder to read them from.
    'src/operators/monitoring.generated.json': `${JSON.stringify(monitoring)}\n`,
    ...under('deploy/chart/', generatedChartFiles({ name: 'keelson', operators: OPERATORS, monitoring })),
    ...under(REFERENCE, referencePages(OPERATORS)),
    'deploy/argocd/argocd-cm.yaml': argoCdPatch(OPERATORS),
    ...recordFiles(),
  }
}

function under(folder: string, files: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [folder + path, content]))
}
