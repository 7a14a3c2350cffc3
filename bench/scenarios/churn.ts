import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { PersistentVolumeClaim, Secret } from '../../src/kube/kinds.ts'
import type { KubeObject } from '../../src/kube/objects.ts'
import { withGrafana } from '../grafana.ts'
import { type Figures, median } from '../results.ts'
import { type KeelsonRig, withKeelson } from '../rig.ts'
import { until } from '../until.ts'
import { residentMiB } from '../usage.ts'
import { COLLECTORS, DASHBOARDS, LOKISTACKS, resourceNameIn, resourceOf, type Workload } from '../workloads.ts'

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

interface Sample {
  heap: number
  /** The part of it that is compiled code. */
  code: number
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
  const populations = CHURNS.map((one) => ({ ...one, living: [] as KubeObject[] }))
  const samples: Sample[] = []
  const [pid, startedAt] = [rig.pid(), performance.now()]
  let created = 0
  for (let step = 0; samples.length < SAMPLES; step++) {
    for (const population of populations)
      if (step % population.everySteps === 0) await turnOver(rig, population, created++)
    if (performance.now() - startedAt >= ((samples.length + 1) / SAMPLES) * lengthMs)
      samples.push(await sampleHeap(rig, pid))
    await setTimeout(Math.max(0, startedAt + (step + 1) * STEP_MS - performance.now()))
  }
  return { created, ...byQuarter(samples, 'heap'), ...byQuarter(samples, 'code'), residentMiB: residentMiB(pid) }
}

async function turnOver(rig: KeelsonRig, churn: Churn & { living: KubeObject[] }, index: number): Promise<void> {
  const { workload, population, edit, living } = churn
  // Before the oldest is deleted, whose StatefulSets would make their claims again.
  if (workload === LOKISTACKS) await deleteClaimsExcept(rig, living)
  const resource = resourceOf(workload, index)
  if (workload.secretOf) await rig.admin.create(Secret, workload.secretOf(resource.metadata.name))
  living.unshift(await rig.admin.create(workload.kind, resource))
  const [middle, [oldest]] = [living[population / 2], living.splice(population)]
  if (middle) await rig.admin.patch(workload.kind, middle.metadata, { spec: edit })
  if (!oldest) return
  await rig.admin.delete(workload.kind, oldest)
  if (workload.secretOf) await rig.admin.delete(Secret, workload.secretOf(oldest.metadata.name))
}

function byQuarter(samples: Sample[], part: keyof Sample): Figures {
  const mib = samples.map((sample) => sample[part] / 2 ** 20)
  const quarter = (number: number): number => median(mib.slice(((number - 1) * SAMPLES) / 4, (number * SAMPLES) / 4))
  return Object.fromEntries([1, 2, 3, 4].map((number) => [`${part}MiB${number}`, quarter(number)]))
}

/** Claims outlive their stack, and the operator caches them, so without this the cluster itself would grow. */
async function deleteClaimsExcept({ admin }: KeelsonRig, stacks: KubeObject[]): Promise<void> {
  for (const claim of (await admin.list(PersistentVolumeClaim)).items)
    if (!stacks.some(({ metadata }) => metadata.name === resourceNameIn(claim.metadata.name)))
      await admin.delete(PersistentVolumeClaim, claim)
}

async function sampleHeap({ dir }: KeelsonRig, pid: number): Promise<Sample> {
  const samples = (): string[] => readFileSync(dir.operatorLog, 'utf8').match(/(?<="liveBytes":){.*?}/g) ?? []
  const before = samples().length
  process.kill(pid, 'SIGUSR2')
  await until('a sample of the heap', () => samples().length > before)
  return JSON.parse(samples().at(-1) ?? '')
}
