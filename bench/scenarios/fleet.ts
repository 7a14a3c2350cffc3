import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { dig } from '../../src/kube/json.ts'
import { ConfigMap, Secret } from '../../src/kube/kinds.ts'
import type { KubeObject } from '../../src/kube/objects.ts'
import { OWNER_UID_LABEL } from '../../src/runtime/apply/metadata.ts'
import { isWrite } from '../audit.ts'
import { burst } from '../burst.ts'
import { withGrafana } from '../grafana.ts'
import { Editor } from '../repair.ts'
import { type Figures, median } from '../results.ts'
import type { KeelsonRig } from '../rig.ts'
import { until } from '../until.ts'
import { peakResidentMiB, residentMiB } from '../usage.ts'
import {
  COLLECTORS,
  createAll,
  DASHBOARDS,
  LOKISTACKS,
  resourceNameIn,
  resourceOf,
  resourcesOf,
  secretsOf,
} from '../workloads.ts'

const EDITS = 30
/** Between edits, so that none waits for the status of the one before. */
const EDIT_GAP_MS = 20
const QUIET_MS = 3000
/** A scrape has a series for each resource, and costs the operator as much as ten reconciles. */
const EDITS_PER_SCRAPE = 10

/** The life of many collectors, beside a LokiStack and a dashboard: made, left alone, edited, and a restart. */
export function observeFleet(rig: KeelsonRig, count: number, idleSeconds: number): Promise<Figures> {
  return withGrafana(rig, async () => {
    await createAll(rig.admin, Secret, secretsOf(LOKISTACKS, [resourceOf(LOKISTACKS, 0)]))
    for (const workload of [LOKISTACKS, DASHBOARDS]) await rig.admin.create(workload.kind, resourceOf(workload, 0))
    const { seconds } = await burst(rig, COLLECTORS, resourcesOf(COLLECTORS, count))
    await settled(rig)

    await setTimeout(idleSeconds * 1000)
    const idleRequests = (await rig.audit.news()).length
    const settledMiB = residentMiB(rig.pid())

    const { items } = await rig.admin.list(ConfigMap, { labelSelector: OWNER_UID_LABEL })
    const children = items.filter(({ metadata }) => metadata.name.includes('-collector-'))
    if (!children[0]) throw new Error('no collector has a ConfigMap')
    const editor = await Editor.start(rig.admin, children[0])
    try {
      const { bare, repairs } = await timeEdits(editor, children.slice(0, EDITS))
      const [bareMs, repairMs] = [median(bare), median(repairs)]
      const peakMiB = peakResidentMiB(rig.pid())
      const restarted = await observeRestart(rig, editor, children)
      return { seconds, idleRequests, settledMiB, bareMs, repairMs, peakMiB, ...restarted }
    } finally {
      editor.stop()
    }
  })
}

/** Every pod is ready, every status says so, and the operator has fallen silent. */
async function settled({ admin, audit }: KeelsonRig): Promise<void> {
  await until(
    'every collector to be ready',
    async () =>
      (await audit.news()).length === 0 &&
      (await admin.list(COLLECTORS.kind)).items.every(
        (item) => dig(item, 'status', 'scale', 'statusReplicas') === '1/1',
      ),
    QUIET_MS,
  )
}

async function timeEdits(editor: Editor, children: KubeObject[]): Promise<{ bare: number[]; repairs: number[] }> {
  const [bare, repairs]: [number[], number[]] = [[], []]
  for (const child of children) {
    bare.push(await editor.bareWrite())
    await setTimeout(EDIT_GAP_MS)
    repairs.push(await editor.repair(child))
    await setTimeout(EDIT_GAP_MS)
  }
  return { bare, repairs }
}

/** Edits go on for as long as the backlog does, from its far end. Writes for the resources edited do not count. */
async function observeRestart(rig: KeelsonRig, editor: Editor, children: KubeObject[]): Promise<Figures> {
  const starts = (): number =>
    readFileSync(rig.dir.operatorLog, 'utf8').split('"controller":"OpenTelemetryCollector","resources"').length
  await settled(rig)
  const before = starts()
  const killedAt = performance.now()
  process.kill(rig.pid(), 'SIGKILL')
  await until('the restart', () => starts() > before, 50)

  const [bare, repairs]: [number[], number[]] = [[], []]
  const edited = new Set<string | undefined>()
  for (const left = [...children]; left.length > 0; ) {
    const batch = left.splice(-EDITS_PER_SCRAPE)
    for (const { metadata } of batch) edited.add(resourceNameIn(metadata.name))
    const times = await timeEdits(editor, batch)
    const isOver = (await rig.metric('workqueue_depth')) === 0
    // Some of the last batch came after the backlog. It counts only in a fleet so small that there is no other.
    if (isOver && repairs.length > 0) break
    bare.push(...times.bare)
    repairs.push(...times.repairs)
    if (isOver) break
  }
  const restartSeconds = (performance.now() - killedAt) / 1000
  await setTimeout(QUIET_MS)
  const writes = (await rig.audit.news()).filter(
    (request) => isWrite(request) && !edited.has(resourceNameIn(request.name)),
  )
  return {
    restartSeconds,
    restartWrites: writes.length,
    restartPeakMiB: peakResidentMiB(rig.pid()),
    backlogEdits: repairs.length,
    backlogBareMs: median(bare),
    backlogRepairMs: median(repairs),
  }
}
