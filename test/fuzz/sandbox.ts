/** Sends generated resources to a real API server and a running operator, with its webhooks and Helm. */
import { setTimeout } from 'node:timers/promises'
import { ApiError } from '../../src/kube/errors.ts'
import { isRecord } from '../../src/kube/json.ts'
import { Secret } from '../../src/kube/kinds.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { withWebhooks } from '../faults/admission.ts'
import { Run } from '../faults/run.ts'
import { TEST_CHART } from '../support/charts.ts'
import { conditionOf } from '../support/cluster.ts'
import { KINDS, kindOf } from '../support/every-kind.ts'
import { bucket } from '../support/stacks.ts'
import { BASES, SECRETS } from './samples.ts'
import { INTERNAL } from './trial.ts'

const AT_ONCE = 10
const PATIENCE_MS = 120_000
const QUIET_MS = 500
/** A resource's status is written a few times while its children come. */
const MAX_WRITES = 25

const SCENARIO = withWebhooks({
  operators: OPERATORS.map(({ name }) => name),
  kinds: () => KINDS,
  prepare({ env, name }) {
    env.NODE_OPTIONS = `--import=${new URL('confined.js', import.meta.url)}`
    return [`--dapr-chart=${TEST_CHART}`, `--dapr-namespace=${name}`]
  },
})

/** What the generated ones select and refer to. */
const COMPANIONS = ['main', 'shop', 'pager'].map((name) =>
  BASES.find(({ kind, metadata }) => kind.startsWith('Grafana') && metadata.name === name),
)

/**
 * Resolves to the `problems` of the run as a whole, such as a crash.
 *
 * @param resources by their numbers
 * @param report is told each one's number, whether it was `stored`, and its `fault` if it has one
 */
export function tryInSandbox(rig, resources, report) {
  const writes = []
  const request = async (exchange, pass) => {
    await pass()
    if (exchange.isWrite && exchange.answer) writes.push(exchange)
  }
  const run = new Run({ rig, scenario: SCENARIO, faults: [{ start: () => ({ request }) }] })
  return run.perform(async () => {
    await moveIn(run)
    for (const batch of batchesOf(resources)) {
      writes.length = 0
      await Promise.all(
        batch.map(async ([index, resource]) => report(index, await tryOne(run, tamed(resource, index), writes))),
      )
      if (!rig.processes.has(run.operator.running.child)) return
    }
    const internal = run.operator.running.stderr.split('\n').find((line) => INTERNAL.test(line))
    if (internal) run.complain(`the log has an internal error: ${internal.slice(0, 500)}`)
  })
}

/** The quota then keeps every other pod away, so that the sandbox has little to do. */
async function moveIn(run) {
  for (const { metadata, ...secret } of SECRETS)
    await run.ns.create(Secret, { ...secret, metadata: { name: metadata.name } })
  const objects = COMPANIONS.map(({ metadata: { name, labels }, ...rest }) => ({ ...rest, metadata: { name, labels } }))
  for (const object of objects) await run.apply(object)
  for (const object of objects)
    await run.until(object.kind, async () => conditionOf(await run.live(object))?.status === 'True')
  await run.ns.kubectl(['create', 'quota', 'pods', '--hard=pods=1,persistentvolumeclaims=0'])
  await run.until('the quota', async () =>
    (await run.ns.kubectl(['get', 'quota', '-o=json'])).stdout.includes('"used"'),
  )
  // This waits for the webhooks, which the companions do not have.
  const probe = { ...BASES.find(({ kind }) => kind === 'Instrumentation'), metadata: { name: 'probe' } }
  await run.apply(probe)
}

const isDapr = ({ kind }) => kind.startsWith('Dapr')

/** Only one resource of Dapr's counts at a time. */
function batchesOf(resources) {
  const batches = [[]]
  for (const entry of resources) {
    batches.at(-1).push(entry)
    if (batches.at(-1).length === AT_ONCE || isDapr(entry[1])) batches.push([])
  }
  return batches
}

/** Helm would fetch a chart from anywhere, and Kubernetes' StatefulSet controller allocates memory for every replica. */
function tamed({ metadata, spec, ...resource }, index) {
  const fewReplicas = (key, value) => (/replicas|factor/i.test(key) && value > 3 && Number.isInteger(value) ? 3 : value)
  const given = JSON.parse(JSON.stringify(spec, fewReplicas))
  if (isDapr(resource))
    return {
      ...resource,
      metadata: { name: metadata.name },
      spec: isRecord(given) ? { ...given, chart: undefined } : given,
    }
  return {
    ...resource,
    metadata: { name: `n${index}-fuzz`, labels: resource.kind === 'Grafana' ? undefined : metadata.labels },
    spec: given,
  }
}

/** A second stack on a bucket would only be refused. */
async function giveOwnBucket(run, { metadata: { name }, spec }) {
  const secret = spec?.storage?.secret
  if (!SECRETS.some(({ metadata }) => metadata.name === secret?.name)) return
  await run.ns.create(Secret, bucket({ bucketnames: name }, name))
  secret.name = name
}

async function tryOne(run, object, writes) {
  const kind = kindOf(object)
  await giveOwnBucket(run, object)
  try {
    await run.ns.create(kind, object)
  } catch (error) {
    const isRefusal = error instanceof ApiError && error.code < 500
    return { stored: false, fault: isRefusal && !INTERNAL.test(error.message) ? undefined : error }
  }
  const mark = isDapr(object) ? 'dapr-' : object.metadata.name
  const own = () => writes.filter(({ path, body }) => path.includes(mark) || body.includes(mark))
  const judged = await judge(run, object, own)
  await run.remove(object)
  const isGone = await comesTrue(async () => !(await run.live(object)))
  const message =
    judged ?? (isGone ? undefined : `it cannot be deleted: ${conditionOf(await run.live(object))?.message}`)
  return { stored: true, fault: message && { message } }
}

/** Resolves to what is wrong, if anything. */
async function judge(run, object, writes) {
  const hasVerdict = async () => {
    const { metadata, status } = await run.live(object)
    return status?.observedGeneration === metadata.generation
  }
  if (!(await comesTrue(hasVerdict))) return 'it gets no status'
  const landed = () => writes().filter(({ hasLanded }) => hasLanded)
  for (let count = -1; count !== landed().length; await setTimeout(QUIET_MS)) {
    count = landed().length
    const paths = landed().map(({ path }) => path)
    const endless = paths.find((path) => paths.filter((other) => other === path).length > MAX_WRITES)
    if (endless) return `it is written again and again: ${endless}`
  }
  let wrong
  // A refusal may be on its way into the status.
  await comesTrue(async () => {
    wrong = wrongIn((await run.live(object)).status, writes())
    return !wrong
  }, 10_000)
  return wrong
}

function wrongIn(status, writes) {
  const told = [...(status.conditions ?? []), ...(status.problems ?? [])].map(({ message }) => message).join('\n')
  if (INTERNAL.test(told)) return `the status has an internal error: ${told}`
  const latest = new Map(writes.filter(({ target }) => target === 'cluster').map((write) => [write.path, write.answer]))
  const refusals = [...latest].filter(
    ([path, { status }]) => status >= 400 && ![403, 404, 409].includes(status) && !path.endsWith('/status'),
  )
  const fieldsOf = ({ body }) => JSON.parse(body).details?.causes?.flatMap(({ field }) => field ?? []) ?? []
  // The status has room for the first refusals only.
  if (refusals.length === 0 || refusals.some(([, answer]) => fieldsOf(answer).some((field) => told.includes(field))))
    return undefined
  const [[path, { body }]] = refusals
  return `the status names no field for the refusal of ${path.split('/').at(-2)}: ${JSON.parse(body).message}`
}

async function comesTrue(check, patienceMs = PATIENCE_MS) {
  for (const endsAt = performance.now() + patienceMs; performance.now() < endsAt; await setTimeout(250))
    if (await check()) return true
  return false
}
