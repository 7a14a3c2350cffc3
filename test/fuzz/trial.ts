/** Takes a resource through all that needs no cluster: both webhooks, `render`, and the renders that read it. */
import { renderOffline, withDescendants } from '../../src/inspect/offline.ts'
import { plain, valueAt } from '../../src/kube/json.ts'
import { isKind } from '../../src/kube/objects.ts'
import { withEncodedData } from '../../src/kube/secrets.ts'
import { DaprInstance } from '../../src/operators/dapr/api/kinds.ts'
import { helmValues } from '../../src/operators/dapr/instance/values.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { controllerFor, hasWebhooks } from '../../src/runtime/controller/controller.ts'
import { ProblemError } from '../../src/runtime/controller/problems.ts'
import { resultOf } from '../../src/runtime/controller/result.ts'
import { GrantChecker } from '../../src/runtime/rbac/grants.ts'
import { readResource } from '../../src/runtime/render/validate.ts'
import { hookContext } from '../../src/runtime/render/world.ts'
import { nextStatus } from '../../src/runtime/status/status.ts'
import { admissionRoutes } from '../../src/runtime/webhooks/admission.ts'
import { BASES, NAMESPACE, SECRETS } from './samples.ts'

/** How V8 words the errors that are a program's own fault. */
export const INTERNAL =
  /Cannot (read|convert|destructure)|is not (a function|iterable)|Maximum call stack|Invalid (string|array) length|URI malformed/

/** Helm would fetch a chart from wherever the resource says, so only the sample in the sandbox runs it. */
function withoutHelm(controller) {
  const render = ({ spec }, { warn }) => void helmValues(spec.values, true, warn)
  return controller.for === DaprInstance ? { ...controller, render } : controller
}

const CONTROLLERS = OPERATORS.flatMap((operator) =>
  operator.controllers(operator.settings.parse({ daprNamespace: NAMESPACE })),
).map(withoutHelm)

/** What admission sees: a cluster with nothing but the Secrets, in which the author may do anything. */
const client = {
  get: async (kind, { name }) =>
    SECRETS.map(withEncodedData).find((secret) => isKind(kind, secret) && secret.metadata.name === name),
  list: async () => ({ items: [] }),
  create: async () => ({ status: { allowed: true } }),
}
const empty = () => ({ store: new Map(), watcher: {} })
const SERVICES = {
  client,
  controllers: CONTROLLERS,
  caches: { scope: {}, remembered() {}, cached() {}, children: empty, resources: empty },
  grants: new GrantChecker({ client, signingKey: () => Buffer.from('key') }),
}

/** Resolves to whether it was `accepted`, or to the `fault` if something other than a refusal went wrong. */
export function tryOffline(resource) {
  return carryOut(plain(resource)).then(
    (accepted) => ({ accepted }),
    (fault) => ({ fault }),
  )
}

async function carryOut(given) {
  const controller = controllerFor(given, CONTROLLERS)
  const { object, refusal } = hasWebhooks(controller) ? await admit(controller, given) : { object: given }
  const rendered = await renderOffline(controller, object, SECRETS)
  const { mistakes, warnings } = await withDescendants(object, rendered, CONTROLLERS, SECRETS)
  if (refusal && mistakes.length === 0) throw new Error(`render accepts what admission refuses: ${refusal}`)
  checkStatus(object, [...warnings, ...mistakes.map((mistake) => ({ severity: 'stalled', reason: 'Bad', ...mistake }))])
  if (!refusal) await renderReaders(object)
  return mistakes.length === 0 && (await declares(controller, readResource(controller, object)))
}

/** As the API server does it, with a second call of the mutating webhook as if another had come between. */
async function admit(controller, given) {
  const [mutate, validate] = admissionRoutes(controller, SERVICES).map(
    ([, route]) =>
      async (object, oldObject = null) => {
        const answer = await route.answer({ object, oldObject, userInfo: { username: 'author' } })
        if (answer.status?.code === 500) throw new Error(`admission failed: ${answer.status.message}`)
        const internal = answer.warnings.find((warning) => INTERNAL.test(warning))
        if (internal) throw new Error(`admission's render failed: ${internal}`)
        return answer
      },
  )
  const patchOf = ({ patch }) => (patch ? JSON.parse(Buffer.from(patch, 'base64')) : [])
  const object = plain(given)
  for (const operation of patchOf(await mutate(given))) carryOutOn(object, operation)
  const [again] = patchOf(await mutate(object))
  if (again) throw new Error(`a second admission changes ${again.path}`)
  const { status } = await validate(object)
  const earlier = BASES.find(({ kind, metadata }) => kind === given.kind && metadata.name === given.metadata.name)
  await validate(object, earlier)
  return { object, refusal: status?.message }
}

/** One operation of a JSON patch. The library that makes them will not apply one below a key such as `constructor`. */
function carryOutOn(object, { op, path, value }) {
  const steps = path
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
  const [holder, key] = [valueAt(object, steps.slice(0, -1)), steps.at(-1)]
  if (!holder || (op !== 'add' && !Object.hasOwn(holder, key))) throw new Error(`the patch does not fit at ${path}`)
  if (op === 'remove') delete holder[key]
  else Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true })
}

/** A resource may have a mebibyte, and etcd takes one and a half. */
const MAX_STATUS_BYTES = 2 ** 19

function checkStatus(object, problems) {
  const bytes = Buffer.byteLength(JSON.stringify(nextStatus(object, {}, resultOf(problems, [], []), new Date())))
  if (bytes > MAX_STATUS_BYTES) throw new Error(`the status is too large to store: ${bytes} bytes`)
}

/** A stack reads rules, for example, and has to get over whatever is stored. */
async function renderReaders(object) {
  for (const controller of CONTROLLERS) {
    if (!controller.render || !controller.reads?.some((kind) => isKind(kind, object))) continue
    const reader = BASES.find((base) => isKind(controller.for, base))
    await renderOffline(controller, reader, [...SECRETS, object])
  }
}

/** Grafana's content is worked out in `sync`. Here it finds no instance, and no effect ever runs. */
async function declares(controller, resource) {
  if (!resource.apiVersion.includes('integreatly.org/') || resource.kind === 'Grafana') return true
  const world = { now: new Date(), children: [], get: client.get, list: async () => [] }
  const context = { ...hookContext(controller, resource, world, []), wakeAt() {}, effect: () => ({ state: 'pending' }) }
  try {
    await controller.sync?.(resource, context)
    return true
  } catch (error) {
    if (error instanceof ProblemError) return false
    throw error
  }
}
