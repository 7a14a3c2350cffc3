import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { Secret } from '../../src/kube/kinds.ts'
import type { KubeObject } from '../../src/kube/objects.ts'
import { withGrafana } from '../grafana.ts'
import { type Figures, median } from '../results.ts'
import { type KeelsonRig, withKeelson } from '../rig.ts'
import { until } from '../until.ts'
import { residentMiB } from '../usage.ts'
import { COLLECTORS, createAll, DASHBOARDS, LOKISTACKS, resourceOf, type Workload } from '../workloads.ts'

const PROBE_FLAGS = ['--expose-gc', `--import=${new URL('../heap-probe.js', import.meta.url)}`]
const SAMPLES = 40
const STEP_MS = 1000

interface Churn {
  workload: Workload
  /** How many live at once. */
  population: number
  everySteps: number
  edit: object
}

const CHURNS: Churn[] = [
  {
    workload: COLLECTORS,
    population: 20,
    everySteps: 2,
    edit: { config: { processors: { batch: { timeout: '1s' } } } },
  },
  { workload: DASHBOARDS, population: 20, everySteps: 1, edit: { folder: 'Moved' } },
  { workload: LOKISTACKS, population: 2, everySteps: 20, edit: { template: { querier: { replicas: 2 } } } },
]

/** Resources come under new names, are edited and go. Compares the live heap of the third quarter and the last. */
export function observeChurn(minutes: number): Promise<Figures> {
  return withKeelson((rig) => withGrafana(rig, () => churn(rig, minutes * 60_000)), PROBE_FLAGS)
}

async function churn(rig: KeelsonRig, lengthMs: number): Promise<Figures> {
  await createAll(rig.admin, Secret, LOKISTACKS.secrets)
  const populations = CHURNS.map((one) => ({ ...one, living: [] as KubeObject[] }))
  const heap: number[] = []
  const [pid, startedAt] = [rig.pid(), performance.now()]
  let created = 0
  for (let step = 0; heap.length < SAMPLES; step++) {
    for (const { workload, population, everySteps, edit, living } of populations) {
      if (step % everySteps !== 0) continue
      living.unshift(await rig.admin.create(workload.kind, resourceOf(workload, created++)))
      const [middle, [oldest]] = [living[population / 2], living.splice(population)]
      if (middle) await rig.admin.patch(workload.kind, middle.metadata, { spec: edit })
      if (oldest) await rig.admin.delete(workload.kind, oldest)
    }
    if (performance.now() - startedAt >= ((heap.length + 1) / SAMPLES) * lengthMs)
      heap.push(await liveHeapMiB(rig, pid))
    await setTimeout(Math.max(0, startedAt + (step + 1) * STEP_MS - performance.now()))
  }
  const quarter = (number: number): number => median(heap.slice(((number - 1) * SAMPLES) / 4, (number * SAMPLES) / 4))
  return {
    created,
    ...Object.fromEntries([1, 2, 3, 4].map((number) => [`heapMiB${number}`, quarter(number)])),
    residentMiB: residentMiB(pid),
  }
}

async function liveHeapMiB({ dir }: KeelsonRig, pid: number): Promise<number> {
  const samples = (): string[] => readFileSync(dir.operatorLog, 'utf8').match(/(?<="liveHeapBytes":)\d+/g) ?? []
  const before = samples().length
  process.kill(pid, 'SIGUSR2')
  await until('a sample of the heap', () => samples().length > before)
  return Number(samples().at(-1)) / 2 ** 20
}
