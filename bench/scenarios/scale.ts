import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { ConfigMap, Secret } from '../../src/kube/kinds.ts'
import type { KubeObject } from '../../src/kube/objects.ts'
import type { Resource } from '../../src/runtime/api/kind.ts'
import { OWNER_UID_LABEL } from '../../src/runtime/apply/metadata.ts'
import { verdictOf } from '../../src/runtime/health/verdict.ts'
import { freePort, LOOPBACK } from '../../src/sandbox/control-plane.ts'
import { isWrite } from '../audit.ts'
import { withGrafana } from '../grafana.ts'
import { Editor } from '../repair.ts'
import type { Figures } from '../results.ts'
import { type KeelsonProcess, type KeelsonRig, withReplica } from '../rig.ts'
import { until } from '../until.ts'
import { peakResidentMiB } from '../usage.ts'
import {
  createAll,
  DASHBOARDS,
  IDLE_COLLECTORS,
  RULED_LOKISTACKS,
  RULES,
  resourceNameIn,
  resourceOf,
  resourcesOf,
  secretsOf,
  type Workload,
} from '../workloads.ts'

const MIX: [Workload, number][] = [
  [IDLE_COLLECTORS, 0.2],
  [DASHBOARDS, 0.7],
  [RULES, 0.1],
]
const QUIET_MS = 3000

/** Many resources of three kinds. The leader then hands over to a standby, and that one to the restarted leader. */
export function observeScale(rig: KeelsonRig, count: number): Promise<Figures> {
  return withGrafana(rig, async (grafana) => {
    const stack = resourceOf(RULED_LOKISTACKS, 0)
    await createAll(rig.admin, Secret, secretsOf(RULED_LOKISTACKS, [stack]))
    await rig.admin.create(RULED_LOKISTACKS.kind, stack)
    const startedAt = performance.now()
    for (const [workload, share] of MIX)
      await createAll(rig.admin, workload.kind, resourcesOf(workload, Math.ceil(count * share)))
    await until('every resource to be ready', () => isSettled(rig), QUIET_MS)
    const seconds = (performance.now() - startedAt) / 1000
    const leaderPeakMiB = peakResidentMiB(rig.pid())
    const earlierSaves = grafana.writes
    const { writes, ...figures } = await withReplica(rig, `${LOOPBACK}:${await freePort()}`, (standby) =>
      handOver(rig, standby),
    )
    return { seconds, leaderPeakMiB, ...figures, restartWrites: writes + grafana.writes - earlierSaves }
  })
}

async function isSettled({ admin, audit }: KeelsonRig): Promise<boolean> {
  if ((await audit.news()).length > 0) return false
  for (const { kind } of [RULED_LOKISTACKS, ...MIX.map(([workload]) => workload)]) {
    const keep = (object: KubeObject): boolean => verdictOf(object as Resource).state !== 'current'
    if ((await admin.list(kind, { keep })).items.length > 0) return false
  }
  return true
}

async function handOver(rig: KeelsonRig, standby: KeelsonProcess): Promise<Figures & { writes: number }> {
  const { items } = await rig.admin.list(ConfigMap, { labelSelector: OWNER_UID_LABEL })
  const child = items.findLast(({ metadata }) => metadata.name.includes('-collector-'))
  if (!child) throw new Error('no collector has a ConfigMap')
  const editor = await Editor.start(rig.admin, child)
  try {
    await untilSteady(standby)
    await rig.audit.news()
    const stoppedAt = performance.now()
    process.kill(rig.pid(), 'SIGTERM')
    // From then on the leader starts no reconcile, so the repair is the standby's.
    await until('the leader to stop', () => timesLogged(rig, 'stopping') > 0, 5)
    await editor.repair(child)
    const failoverSeconds = (performance.now() - stoppedAt) / 1000

    await until('the restart', () => timesLogged(rig, 'starting') > 1)
    await untilDone(standby)
    await untilSteady(rig)
    const standbyPeakMiB = peakResidentMiB(standby.pid())
    process.kill(standby.pid(), 'SIGTERM')
    await until('the next term', () => timesLogged(rig, 'became the leader') > 1)
    await untilDone(rig)

    const repaired = resourceNameIn(child.metadata.name)
    const writes = (await rig.audit.news()).filter((one) => isWrite(one) && resourceNameIn(one.name) !== repaired)
    return { failoverSeconds, standbyPeakMiB, restartPeakMiB: peakResidentMiB(rig.pid()), writes: writes.length }
  } finally {
    editor.stop()
  }
}

function timesLogged({ logFile }: KeelsonProcess, message: string): number {
  return readFileSync(logFile, 'utf8').split(`"msg":"${message}"`).length - 1
}

/** A standby sends no request once it has filled its caches. */
async function untilSteady({ metric }: KeelsonProcess): Promise<void> {
  let before = Number.NaN
  await until(
    'a replica to fall silent',
    async () => {
      const requests = (await metric('rest_client_requests_total')) ?? Number.NaN
      const isSteady = requests > 0 && requests === before
      before = requests
      return isSteady
    },
    QUIET_MS,
  )
}

/** Effects run beside the queue, and each enqueues its resource when it ends. So the queue has to stay empty. */
async function untilDone({ metric }: KeelsonProcess): Promise<void> {
  for (let before: number | undefined; ; await setTimeout(QUIET_MS)) {
    const added = await metric('workqueue_adds_total')
    if (added === before && (await metric('workqueue_depth')) === 0) return
    before = added
  }
}
