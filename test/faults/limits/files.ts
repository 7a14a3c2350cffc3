import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { toYaml } from '../../../src/kube/yaml.ts'
import { collector } from '../../support/collectors.ts'
import { launchKeelson } from '../../support/process.ts'
import { CAPPED, cap, MIB } from './cap.ts'
import { filled } from './trial.ts'

const COLLECTOR = `${toYaml(collector())}---\n`
const OTHER = 'apiVersion: test.keelson.dev/v1\nkind: Other\nmetadata:\n  name: other\n'

/** `keelson render` has to print the collector that comes first, or else to name the limit. */
function fileLimit(name, refusal, text) {
  return {
    name,
    async attempt({ cluster }, isOver) {
      const file = join(cluster.dir, 'limit.yaml')
      writeFileSync(file, text(Number(isOver)))
      const startedAt = performance.now()
      const running = launchKeelson(['render', file], { env: { ...process.env, ...CAPPED } })
      const uncap = cap(running)
      const { code, stdout, stderr } = await running.ended
      const { peakMiB, problems } = uncap()
      const isRight = isOver ? code === 1 && stderr.includes(refusal) : code === 0 && stdout.includes('edge-collector')
      if (!isRight) problems.push(`it exited with ${code}: ${stderr.slice(0, 300)}`)
      return { problems, peakMiB, log: stderr, seconds: (performance.now() - startedAt) / 1000 }
    },
  }
}

const settings = Array.from({ length: 20 }, (_, index) => `  setting-${index}: ${'a value '.repeat(4)}\n`).join('')
const configMap = (index) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c${index}\ndata:\n${settings}---\n`

export const FILE_LIMITS = [
  fileLimit('file-size', 'limit of 64 MiB', (over) => filled(64 * MIB + over, { head: COLLECTOR, piece: configMap })),
  fileLimit('yaml-nesting', 'limit of 200 levels', (over) => {
    return `${COLLECTOR}${OTHER}spec: ${'['.repeat(199 + over)}${']'.repeat(199 + over)}`
  }),
  fileLimit('yaml-aliases', 'alias count', (over) => `${COLLECTOR}${OTHER}spec: [&a x${', *a'.repeat(99 + over)}]`),
  fileLimit(
    'yaml-tokens',
    'limit of 1.5 million',
    (over) => `${COLLECTOR}${OTHER}spec: [${'a,'.repeat(499_980 + over * 20)}]`,
  ),
]
