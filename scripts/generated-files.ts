import { generatedChartFiles } from '../src/install/chart.ts'
import { OPERATORS } from '../src/operators/index.ts'
import { argoCdPatch } from './argocd.ts'
import { recordFiles } from './record/record.ts'
import { referencePages } from './reference/pages.ts'

export const ROOT = new URL('..', import.meta.url)
/** A folder that contains nothing but generated files. */
export const REFERENCE = 'docs/reference/'

/** The content of each file that `npm run generate` writes, by its path in the checkout. */
export function generatedFiles(): Record<string, string> {
  return {
    ...under('deploy/chart/', generatedChartFiles(OPERATORS)),
    ...under(REFERENCE, referencePages(OPERATORS)),
    'deploy/argocd/argocd-cm.yaml': argoCdPatch(OPERATORS),
    ...recordFiles(),
  }
}

function under(folder: string, files: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [folder + path, content]))
}
