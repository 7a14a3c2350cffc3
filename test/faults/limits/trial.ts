import { conditionOf } from '../../support/cluster.ts'
import { Run } from '../run.ts'
import { CAPPED, cap } from './cap.ts'

/** Runs `script` against a capped operator. `scenario` says what that operator runs, and `hooks` are a fault's. */
export async function tryOperator(rig, scenario, script, hooks = {}) {
  const run = new Run({ rig, scenario, faults: [{ start: () => hooks, patienceMs: 600_000 }] })
  Object.assign(run.env, CAPPED)
  let measured
  const result = await run.perform(async () => {
    const uncap = cap(run.operator.running)
    try {
      await script(run)
    } finally {
      measured = uncap()
    }
  })
  return { ...result, ...measured, tallies: [], problems: [...(measured?.problems ?? []), ...result.problems] }
}

/** Applies a resource, whose first verdict other than a wait for pods has to be the refusal that is given, or else Ready. */
export async function expectVerdict(run, resource, refusal) {
  await run.apply(resource)
  let ready
  await run.until('a verdict', async () => {
    const live = await run.live(resource)
    // A chart with no workload is never Ready.
    ready = conditionOf(live, 'Reconciled') ?? conditionOf(live)
    const isWaiting = live.status.problems?.every(({ severity }) => severity === 'waiting')
    return ready?.status === 'True' || (ready?.status === 'False' && !isWaiting)
  })
  if (refusal ? !ready.message.includes(refusal) : ready.status !== 'True')
    run.complain(`expected ${refusal || 'Ready'}, found Ready ${ready.status}: ${ready.message.slice(0, 500)}`)
}

/** A text of exactly this length: as many pieces as fit between `head` and `tail`, and spaces after them. */
export function filled(length, { head = '', piece, tail = '' }) {
  const pieces = [head]
  let room = length - head.length - tail.length
  for (let next = piece(0); next.length <= room; next = piece(pieces.length - 1)) {
    pieces.push(next)
    room -= next.length
  }
  return pieces.join('') + tail + ' '.repeat(room)
}
