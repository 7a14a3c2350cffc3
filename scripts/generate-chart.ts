// Rewrites the generated files of the Helm chart. Run it after any change to a kind, its rights or its webhooks.
import { writeFileSync } from 'node:fs'
import { generatedChartFiles } from '../src/install/chart.ts'
import { OPERATORS } from '../src/operators/index.ts'

for (const [path, content] of Object.entries(generatedChartFiles(OPERATORS)))
  writeFileSync(new URL(`../deploy/chart/${path}`, import.meta.url), content)
