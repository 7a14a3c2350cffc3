/** Takes objects through a sandbox twice, the second time with a kill after each write, and compares where that ends. */
import { setTimeout } from 'node:timers/promises'
import type { Client } from '../../kube/client.ts'
import { listIfServed } from '../../kube/discovery.ts'
import { ApiError } from '../../kube/errors.ts'
import { Namespace } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isSelected } from '../../runtime/api/foreign.ts'
import { isForeign, type Resource } from '../../runtime/api/kind.ts'
import { OWNER_UID_LABEL, withoutRuntimeKeys } from '../../runtime/apply/metadata.ts'
import { type Controller, controllerFor } from '../../runtime/controller/controller.ts'
import { verdictOf } from '../../runtime/health/verdict.ts'
import type { Child } from '../../runtime/render/plan.ts'
import type { TestSandbox } from '../sandbox.ts'
import type { MortalOperator } from './mortal.ts'
import { differenceOf } from './offline.ts'

export interface Rig {
  sandbox: TestSandbox
  admin: Client
  operator: MortalOperator
  controllers: Controller[]
  /** The resources whose `render` has called `generate`. */
  generatedFor: Set<string>
  timeoutMs: number
}

type State = Record<string, unknown>

export async function checkKills(objects: KubeObject[], rig: Rig): Promise<string[]> {
  const expected = await perform(objects, 'undisturbed', rig)
  const found = await perform(objects, 'killed', rig)
  return [...objects.map((object) => `applying ${describe(object)}`), 'the deletion'].flatMap((step, index) => {
    const difference = differenceOf(expected[index], found[index])
    return difference ? [`with a kill after each write, ${step} ends in another state: ${difference}`] : []
  })
}

/** The state after each step. */
async function perform(objects: KubeObject[], mode: MortalOperator['mode'], rig: Rig): Promise<State[]> {
  const { sandbox, admin, operator, controllers } = rig
  const states: State[] = []
  const stored = new Map<string, KubeObject>()
  operator.forget()
  for (const object of objects) {
    operator.mode = 'paused'
    const applied = await until(rig, `${describe(object)} to be accepted`, () =>
      sandbox.apply(object).catch(unlessAway),
    )
    stored.set(idOf(applied), applied)
    operator.mode = mode
    const resources = [...stored.values()].filter((one) => controllerFor(one, controllers))
    // A new life reconciles everything, so its traces tell when the step has been dealt with.
    const settle = async (): Promise<State> => {
      operator.restart()
      rig.generatedFor.clear()
      return until(rig, `the resources to be ready after ${describe(object)}, in the ${mode} run`, () =>
        settled(resources, rig),
      )
    }
    await settle()
    states.push(await settle())
    const [forgetful] = rig.generatedFor
    if (forgetful)
      throw new Error(
        `render of ${forgetful} generates a value again after a restart. Read it back with context.current`,
      )
  }
  const uids = new Set([...stored.values()].map(({ metadata }) => metadata.uid))
  // A namespace takes seconds to go, and so stays for the second run.
  for (const object of [...stored.values()].reverse().filter((one) => !isKind(Namespace, one))) {
    const kind = await admin.discover(object)
    if (!kind) continue
    await until(rig, `${describe(object)} to go, in the ${mode} run`, async () => {
      await admin.delete(kind, object).catch(unlessAway)
      return !(await admin.get(kind, object.metadata)) || undefined
    })
  }
  const left = await until(rig, 'the children to go', async () => {
    const children = await childrenOf(uids, rig)
    const isGoing = ({ metadata }: KubeObject): unknown => metadata.deletionTimestamp ?? metadata.ownerReferences
    return children.some(({ object }) => isGoing(object)) ? undefined : children
  })
  // What outlives its owner would be found by the second run, and must not be.
  for (const { kind, object } of left) await admin.delete(kind, object)
  await until(rig, 'the orphans to go', async () => (await childrenOf(uids, rig)).length === 0 || undefined)
  return [...states, Object.fromEntries(left.map(({ object }) => [idOf(object), true]))]
}

/** Undefined while the operator is still at work. */
async function settled(resources: KubeObject[], rig: Rig): Promise<State | undefined> {
  const { admin, operator, controllers } = rig
  const state: State = {}
  for (const resource of resources) {
    const kind = controllerFor(resource, controllers)?.for
    const live = kind && (await admin.get(kind, resource.metadata))
    if (!kind || !live) return undefined
    if (!isSelected(kind, live)) continue
    const last = operator.traces.of(live).at(-1)
    const isQuiet = last?.outcome === 'ready' && last.generation === live.metadata.generation
    if (!isQuiet || !(isForeign(kind) || verdictOf(live).state === 'current')) return undefined
    state[idOf(live)] = isForeign(kind) ? lastApplied(live, rig) : statusOf(live)
  }
  const uids = new Set(resources.map(({ metadata }) => metadata.uid))
  for (const { object } of await childrenOf(uids, rig))
    if (!object.metadata.deletionTimestamp) state[idOf(object)] = lastApplied(object, rig)
  return JSON.parse([...uids].reduce((text: string, uid) => text.replaceAll(String(uid), 'UID'), JSON.stringify(state)))
}

function statusOf({ status }: Resource): object {
  return {
    ...status,
    conditions: status?.conditions?.map((condition) => ({ ...condition, lastTransitionTime: undefined })),
  }
}

/** What the operator has asked for, since the server adds addresses and names that differ from run to run. */
function lastApplied(live: KubeObject, { operator }: Rig): object {
  const body = [...operator.applied.values()].find((one) => idOf(one) === idOf(live))
  const { labels, annotations } = withoutRuntimeKeys(body?.metadata ?? { name: '' })
  return { ...body, metadata: { labels, annotations } }
}

async function childrenOf(uids: Set<string | undefined>, { admin, controllers }: Rig): Promise<Child[]> {
  const lists = controllers
    .flatMap(({ owns }) => owns)
    .map(async (kind) => {
      const objects = (await listIfServed(admin, kind, { labelSelector: OWNER_UID_LABEL })) ?? []
      return objects
        .filter(({ metadata }) => uids.has(metadata.labels?.[OWNER_UID_LABEL]))
        .map((object) => ({ kind, object }))
    })
  return (await Promise.all(lists)).flat()
}

function idOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${keyOf(metadata).replace('/', ':')}`
}

/** The webhooks are away between two lives. */
function unlessAway(error: unknown): undefined {
  if (!(error instanceof ApiError && error.code >= 500)) throw error
}

async function until<R>({ timeoutMs }: Rig, what: string, look: () => Promise<R | undefined>): Promise<R> {
  const deadline = AbortSignal.timeout(timeoutMs)
  for (;;) {
    const found = await look().catch(unlessAway)
    if (found !== undefined) return found
    if (deadline.aborted) throw new Error(`timed out after ${timeoutMs} ms of waiting for ${what}`)
    await setTimeout(50)
  }
}
