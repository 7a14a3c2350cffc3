import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { collectionPath } from '../../src/kube/client.ts'
import { ignoring } from '../../src/kube/errors.ts'
import { sameJson } from '../../src/kube/json.ts'
import * as kinds from '../../src/kube/kinds.ts'
import { describe, isKind } from '../../src/kube/objects.ts'
import { isRolledOut, isWorkload } from '../../src/kube/workloads.ts'
import { OWNER_UID_LABEL } from '../../src/runtime/apply/metadata.ts'
import { policyOf } from '../../src/runtime/controller/child-policy.ts'
import { conditionOf } from '../support/cluster.ts'
import { isDenied, isUnanswered } from './admission.ts'
import { diceFor } from './dice.ts'
import { startFaults } from './hooks.ts'
import { startOperator } from './operator.ts'
import { Rollouts } from './rollouts.ts'
import { BYSTANDER, differences, stateOf } from './state.ts'
import { isResource } from './steps.ts'

/** For a step, from the last write. Only a run that diverges waits this long, which is twice the longest backoff. */
const PATIENCE_MS = 120_000
/** For an operator that never stops writing. */
const LONGEST_STEP_MS = 30 * 60_000
const QUIET_MS = 350

/** In every scenario. */
const COMMON_KINDS = [
  ...[kinds.ConfigMap, kinds.Secret, kinds.Service, kinds.ServiceAccount, kinds.PersistentVolumeClaim],
  ...[kinds.Deployment, kinds.StatefulSet, kinds.PodDisruptionBudget, kinds.NetworkPolicy, kinds.Ingress],
]

class Divergence extends Error {}

/**
 * Takes one scenario through its steps in a namespace of its own. Without `reference` it records what each step comes
 * to, and with one it has to come to the same.
 */
export class Run {
  /** How many have landed, in the cluster or in Grafana. */
  writes = 0
  watches = new Set()
  operators = []
  /** The user's objects as last applied. */
  wanted = []
  /** For each operator. */
  env = {}
  /** Other namespaces that the operator looks after. What it does there is no part of a step. */
  neighbours = []
  #undos = []
  #hooks
  #outcomes = []
  #state = new Map()
  #complaints = []
  #keys = new Map()
  #rollouts = new Rollouts()
  #activeAt = 0
  #wroteAt = 0
  #isOver = false

  constructor({ rig, scenario, seed, steps, faults = [], reference, meeting }) {
    Object.assign(this, { rig, scenario, steps, faults, reference, meeting })
    this.patienceMs = Math.max(PATIENCE_MS, ...faults.map(({ patienceMs = 0 }) => patienceMs))
    this.name = rig.nextName()
    this.dir = join(rig.cluster.dir, this.name)
    this.tokenFile = join(this.dir, 'token')
    this.client = rig.cluster.client
    this.dice = diceFor(
      seed,
      scenario.name,
      faults.map(({ name }) => name),
    )
    this.kinds = [...COMMON_KINDS, ...scenario.kinds(this.name)]
  }

  get operator() {
    return this.operators.at(-1)
  }

  /**
   * Resolves to the `outcomes` of the steps, and to the `problems`, of which a good run has none.
   *
   * @param script what to do in place of the scenario's steps, once the operator has been started
   */
  async perform(script = () => this.#takeSteps()) {
    const startedAt = performance.now()
    try {
      await this.#begin()
      await script(this)
    } catch (error) {
      this.complain(error instanceof Divergence ? error.message : error.stack)
    }
    this.#isOver = true
    this.meeting?.leave()
    await Promise.all(this.operators.map((operator) => operator.kill()))
    for (const undo of this.#undos) await undo()
    // Another run may have the API server down, and that must not hide what this one has found.
    if (!this.rig.isForOneRun) await this.#cleanUp().catch((error) => this.complain(`not cleaned up: ${error.message}`))
    return {
      outcomes: this.#outcomes,
      problems: this.#complaints,
      tallies: this.#hooks?.tallies ?? [],
      writes: this.writes,
      seconds: (performance.now() - startedAt) / 1000,
      log: this.operators.map(({ running }) => running.stderr).join(''),
    }
  }

  /** For what would be in the way of the cleaning up, or of other runs. */
  atEnd(undo) {
    this.#undos.push(undo)
  }

  complain(problem) {
    this.#complaints.push(this.step ? `${this.step.name}: ${problem}` : problem)
  }

  async start(identity = 'first') {
    const operator = await startOperator(this, identity)
    this.operators.push(operator)
    if (this.#isOver) await operator.kill()
    return operator
  }

  async restart() {
    await this.operator.kill()
    await this.start()
  }

  async handle(exchange) {
    const { request, event } = this.#hooks
    const isOwn = !this.neighbours.some((name) => exchange.path.includes(`/namespaces/${name}/`))
    const counts = isOwn && !exchange.isBookkeeping && !exchange.isWatch
    if (counts) this.#activeAt = performance.now()
    if (exchange.isWatch) this.watches.add(exchange)
    exchange.closed.then(() => this.watches.delete(exchange))
    await request(exchange, () => exchange.pass((line) => event(line, exchange, () => exchange.write(`${line}\n`))))
    if (counts) this.#activeAt = performance.now()
    if (isOwn && exchange.hasLanded) this.#witness(exchange)
  }

  /** Waits for the other runs of a fault that strikes the whole cluster. `act` is then called once, with them all. */
  meet(act) {
    return this.meeting.join(this, act)
  }

  /** Waits for a condition, as long as for a step. */
  async until(what, check) {
    const startedAt = performance.now()
    while (!(await check())) {
      if (this.#complaints.length > 0) throw new Divergence('given up')
      if (this.#isLate(startedAt)) throw new Divergence(`waited in vain for ${what}`)
      await setTimeout(250)
    }
  }

  kindOf(object) {
    return this.kinds.find((kind) => isKind(kind, object))
  }

  live(object) {
    return this.client.get(this.kindOf(object), { namespace: this.name, name: object.metadata.name })
  }

  /** As the user, who tries again while a webhook is away. */
  async apply(object) {
    const labels = { ...object.metadata.labels, run: this.name }
    const body = { ...object, metadata: { ...object.metadata, namespace: this.name, labels } }
    const send = () =>
      this.client.transport.json({
        method: 'PATCH',
        path: this.pathOf(object),
        query: { fieldManager: 'user', force: true },
        contentType: 'application/apply-patch+yaml',
        body,
      })
    const attempt = () => send().catch((error) => (isUnanswered(error) ? false : Promise.reject(error)))
    await this.#hooks.apply(body, () => this.until(`the admission of ${describe(object)}`, attempt))
  }

  remove(object) {
    return this.client.transport.json({ method: 'DELETE', path: this.pathOf(object) })
  }

  pathOf(object) {
    return `${collectionPath(this.kindOf(object), this.name)}/${object.metadata.name}`
  }

  /** Applies and deletes what the present step asks for, unless that has been done. */
  async change() {
    const [earlier, wanted] = [this.wanted, this.step.objects(this.name)]
    this.wanted = wanted
    for (const object of wanted) if (!earlier.some((other) => sameJson(other, object))) await this.#applyInStep(object)
    for (const object of earlier)
      if (!wanted.some((other) => describe(other) === describe(object))) await this.remove(object)
  }

  /** Admission may refuse a step's mistake, which leaves the resource as it was. */
  #applyInStep(object) {
    return this.apply(object).catch((error) => {
      if (!this.step.isRefused || !isDenied(error)) throw error
      this.step.isDenied = true
    })
  }

  /** For a fault between two steps: waits until all is again as the last one left it. */
  async recover(mayChange) {
    const { before } = this.reference[this.step.index]
    await this.#converge({ before, after: before }, mayChange)
    this.#checkRollouts(mayChange)
  }

  async #begin() {
    mkdirSync(this.dir)
    writeFileSync(this.tokenFile, this.rig.token)
    this.ns = await this.rig.cluster.namespace({ name: this.name })
    await this.until('the default account', () => this.ns.get(kinds.ServiceAccount, 'default'))
    this.flags = (await this.scenario.prepare?.(this)) ?? []
    this.#hooks = await startFaults(this, this.faults)
    await this.start()
  }

  async #takeSteps() {
    for (const [index, step] of this.steps.entries()) await this.#take({ ...step, index })
    for (const { name, strikes } of this.#hooks.tallies) if (strikes === 0) this.complain(`${name} never struck`)
  }

  async #take(step) {
    const written = this.writes
    this.step = step
    this.#keys.clear()
    await this.#hooks.step(step, async () => {
      await this.change()
      const before = this.#state
      await (this.reference ? this.#converge(this.reference[step.index]) : this.#settle())
      this.#checkRollouts()
      this.#outcomes.push({ before, after: this.#state, writes: this.writes - written })
    })
    if (step.index > 0) return
    await Promise.all([this.#addBystanders(), this.scenario.moveIn?.(this)])
    this.#state = (await this.#observe()).state
  }

  #checkRollouts(mayChange) {
    for (const path of this.#rollouts.takeUndone())
      if (!mayChange?.(path)) this.complain(`${path} was changed and then changed back`)
  }

  /** A copy of a child, marks and all, and an object that has nothing but a child's other labels. */
  async #addBystanders() {
    const [{ metadata, data }] = await this.ns.list(kinds.ConfigMap, { labelSelector: OWNER_UID_LABEL })
    const { [OWNER_UID_LABEL]: _, ...labels } = metadata.labels
    const copy = { name: `${BYSTANDER}-copy`, labels: metadata.labels, annotations: metadata.annotations }
    await this.ns.create(kinds.ConfigMap, { metadata: copy, data })
    await this.ns.create(kinds.Secret, { metadata: { name: `${BYSTANDER}-lookalike`, labels } })
  }

  /** Nothing says what an undisturbed step should come to, so it has to look finished, and then stay as it is. */
  #settle() {
    const history = []
    return this.#poll(({ objects, state }) => {
      const earlier = history.at(-2) ?? new Map()
      history.push(state)
      return [
        ...objects.flatMap((object) => this.#unfinished(object) || []),
        ...differences({ before: state, after: state }, { before: earlier, after: state }),
      ]
    })
  }

  #converge(expected, mayChange) {
    const before = this.#state
    return this.#poll(({ state }) => differences(expected, { before, after: state }, mayChange))
  }

  /** Ends once `objections` finds none, and the operator has asked for nothing from just before that until just after. */
  async #poll(objections) {
    const startedAt = performance.now()
    for (let looks = 0; ; await setTimeout(Math.min(QUIET_MS * (1 + looks / 4), 3000))) {
      if (this.#complaints.length > 0) throw new Divergence('given up')
      const [activeAt, isLate] = [this.#activeAt, this.#isLate(startedAt)]
      if (!isLate && !(this.#isUp() && performance.now() - Math.max(activeAt, startedAt) > QUIET_MS)) continue
      looks++
      const { error, ...observed } = await this.#observe().catch((error) => ({ error }))
      const found = error ? [`cannot be read: ${error.message}`] : objections(observed)
      if (found.length === 0 && (await setTimeout(QUIET_MS).then(() => this.#activeAt === activeAt))) {
        this.#state = observed.state
        return
      }
      if (isLate) throw new Divergence(summary(found))
    }
  }

  #isLate(startedAt) {
    return (
      performance.now() > Math.min(Math.max(startedAt, this.#wroteAt) + this.patienceMs, startedAt + LONGEST_STEP_MS)
    )
  }

  #isUp() {
    return this.operators.some((operator) => !operator.isKilled && operator.hasSaid('controller started'))
  }

  #unfinished(object) {
    const { metadata, status } = object
    const name = describe(object)
    const isWanted = this.wanted.some((other) => describe(other) === name)
    if (metadata.deletionTimestamp) return `${name} is being deleted`
    if (this.step.name === 'delete' && metadata.ownerReferences) return `${name} has outlived its owner`
    if (isWorkload(object)) return !isRolledOut(object) && `${name} has not rolled out`
    if (!isWanted || !isResource(object)) return
    if (status?.observedGeneration !== metadata.generation) return `${name} has not been seen`
    const { refuses, alsoRefuses = [] } = this.scenario
    const isRefused =
      this.step.isRefused && !this.step.isDenied && [refuses, ...alsoRefuses].some(({ kind }) => kind === object.kind)
    const ready = conditionOf(object)
    return ready?.status !== (isRefused ? 'False' : 'True') && `${name} has Ready ${ready?.status}: ${ready?.message}`
  }

  async #observe() {
    const objects = await this.#hooks.observe(() => this.objects())
    return { objects, state: stateOf(this.name, objects, (await this.scenario.outside?.(this, objects)) ?? {}) }
  }

  async objects() {
    const lists = await Promise.all(this.kinds.map((kind) => this.ns.list(kind).catch(ignoring(404))))
    return lists
      .flat()
      .filter((object) => object && (object.metadata.namespace ?? object.metadata.name).includes(this.name))
  }

  #witness({ method, path, answer }) {
    this.writes++
    this.#wroteAt = performance.now()
    if (method === 'DELETE') return
    if (path.startsWith('/apis/apps/')) this.#rollouts.witness(JSON.parse(answer.body))
    if (path.includes('/secrets/')) this.#witnessKeys(JSON.parse(answer.body))
  }

  /** A key that is stored and then replaced within one step would look, at its end, like any other new key. */
  #witnessKeys(secret) {
    for (const [key, value] of policyOf(secret).generated ? Object.entries(secret.data ?? {}) : []) {
      const id = `${key} of ${describe(secret)} (${secret.metadata.uid})`
      if ((this.#keys.get(id) ?? value) !== value) this.complain(`${id} was stored and then replaced`)
      this.#keys.set(id, value)
    }
  }

  /** A finalizer that is left would hold up a CRD's removal. The namespace stays, since deleting one costs as much as a step. */
  async #cleanUp() {
    const objects = this.ns ? await this.objects() : []
    const isLeft = (object) => !object.metadata.namespace || isResource(object)
    for (const object of objects.filter(isLeft).reverse()) {
      if (object.metadata.finalizers) await this.dropFinalizers(object)
      await this.remove(object).catch(ignoring(404))
    }
  }

  dropFinalizers(object) {
    return this.client
      .patch(this.kindOf(object), object.metadata, { metadata: { finalizers: null } })
      .catch(ignoring(404))
  }
}

function summary(found) {
  if (found.length === 0) return 'the operator never came to rest'
  const objectOf = (line) => line.split('.')[0]
  const firstTwo = found.filter((line, index) => objectOf(line) !== objectOf(found[index - 2] ?? ''))
  return [`${found.length} differences`, ...firstTwo.slice(0, 20)].join('\n    ')
}
