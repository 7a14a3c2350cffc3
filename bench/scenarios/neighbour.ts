import { setTimeout } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import pLimit from 'p-limit'
import { dig } from '../../src/kube/json.ts'
import { Deployment, make, Namespace } from '../../src/kube/kinds.ts'
import type { Kind, KubeObject } from '../../src/kube/objects.ts'
import { listAndWatch } from '../../src/kube/watch.ts'
import { type GrafanaTally, withGrafana } from '../grafana.ts'
import type { Figures } from '../results.ts'
import type { Rig } from '../rig.ts'
import { until } from '../until.ts'
import { withCosts } from '../usage.ts'
import { COLLECTORS, DASHBOARDS, GRAFANA_LABELS, NAMESPACE, nameOf, resourceNameIn } from '../workloads.ts'

const NOISY = 'noisy'
/** More would measure the queue of the API server, which shares the cores. */
const FLOOD_CONNECTIONS = 4
const BETWEEN_EDITS_MS = 200
/** The flood's resources are numbered from 1, and the neighbour's edits from here. */
const FIRST_EDIT = 500_000

export const FLOODS = {
  large: { what: 'dashboards of 1 MiB', share: 1, source: (name: string) => ({ json: modelOf(name, 1) }) },
  expanding: {
    what: 'dashboards that unzip to 31 MiB',
    share: 0.08,
    source: (name: string) => ({ gzipJson: gzipSync(modelOf(name, 31)).toString('base64') }),
  },
  many: { what: 'small dashboards', share: 10, source: (name: string) => DASHBOARDS.spec(name) },
}

export type Flood = keyof typeof FLOODS

export function floodSize(flood: Flood, size: number): number {
  return Math.ceil(FLOODS[flood].share * size)
}

function modelOf(name: string, mib: number): string {
  const panel = { type: 'text', title: 'Notes', options: { content: 'x'.repeat(970) } }
  return JSON.stringify({ uid: name, title: name, panels: Array(mib * 1000).fill(panel) })
}

/** How long one namespace's small edits take while another floods the operator, and the Grafana that both use. */
export function timeNeighbour(rig: Rig, flood: Flood, size: number): Promise<Figures> {
  const { admin } = rig
  const resources = Array.from({ length: floodSize(flood, size) }, (_, index) => {
    const name = nameOf(index + 1)
    const selection = { instanceSelector: { matchLabels: GRAFANA_LABELS }, allowCrossNamespaceImport: true }
    return make(DASHBOARDS.kind, { name, namespace: NOISY }, { spec: { ...FLOODS[flood].source(name), ...selection } })
  })
  const stop = new AbortController()
  return withGrafana(rig, async (grafana) => {
    await admin.create(Namespace, make(Namespace, { name: NOISY }, {}))
    const edits = [
      { edit: editDashboard, told: watchQuiet(rig, DASHBOARDS.kind, stop.signal) },
      { edit: editCollector, told: watchQuiet(rig, COLLECTORS.kind, stop.signal) },
    ]
    for (const { edit } of edits) await edit(rig, nameOf(FIRST_EDIT), grafana)

    return withCosts(rig.pids(), async () => {
      const limit = pLimit(FLOOD_CONNECTIONS)
      const hasArrived = (): boolean => resources.every(({ metadata }) => grafana.saved.has(metadata.name))
      const [seconds, secondsOnceTold]: [number[], number[]] = [[], []]
      const editAll = async (): Promise<void> => {
        for (let round = 1; !hasArrived(); round++) {
          const name = nameOf(FIRST_EDIT + round)
          for (const { edit, told } of edits) {
            await setTimeout(BETWEEN_EDITS_MS)
            const startedAt = performance.now()
            await edit(rig, name, grafana)
            const endedAt = performance.now()
            seconds.push((endedAt - startedAt) / 1000)
            await until('the watch', () => told.has(name), 5)
            secondsOnceTold.push((endedAt - (told.get(name) ?? Number.NaN)) / 1000)
          }
        }
      }
      await Promise.all([
        ...resources.map((resource) => limit(() => admin.create(DASHBOARDS.kind, resource))),
        until('the flood', hasArrived),
        editAll(),
      ])
      seconds.sort((a, b) => a - b)
      return {
        edits: seconds.length,
        medianSeconds: seconds[Math.floor(seconds.length / 2)] ?? Number.NaN,
        worstSeconds: seconds.at(-1) ?? Number.NaN,
        worstSecondsOnceTold: Math.max(...secondsOnceTold),
      }
    })
  }).finally(() => stop.abort())
}

/** By edit, when a watch that has nothing else to do was told of it. No operator can know of it sooner. */
function watchQuiet({ admin }: Rig, kind: Kind, signal: AbortSignal): Map<string, number> {
  const told = new Map<string, number>()
  void listAndWatch(admin, kind, { namespace: NAMESPACE, signal }, (event) => {
    const edit = resourceNameIn(JSON.stringify(dig(event, 'object', 'spec')))
    if (edit && !told.has(edit)) told.set(edit, performance.now())
  })
  return told
}

function applyQuiet({ admin }: Rig, kind: Kind, spec: object): Promise<KubeObject> {
  return admin.apply(kind, make(kind, { name: 'quiet', namespace: NAMESPACE }, { spec }), { fieldManager: 'bench' })
}

async function editDashboard(rig: Rig, title: string, grafana: GrafanaTally): Promise<void> {
  await applyQuiet(rig, DASHBOARDS.kind, { ...DASHBOARDS.spec(title), json: JSON.stringify({ uid: 'quiet', title }) })
  await until('the edited dashboard', () => grafana.saved.has(title), 5)
}

async function editCollector(rig: Rig, edit: string): Promise<void> {
  await applyQuiet(rig, COLLECTORS.kind, { ...COLLECTORS.spec(edit), replicas: 0, podAnnotations: { edit } })
  const isCarriedOut = async (): Promise<boolean> => {
    const deployment = await rig.admin.get(Deployment, { name: 'quiet-collector', namespace: NAMESPACE })
    return dig(deployment, 'spec', 'template', 'metadata', 'annotations', 'edit') === edit
  }
  await until('the edited collector', isCarriedOut, 25)
}
