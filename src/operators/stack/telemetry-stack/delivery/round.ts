import { type Check, Fault, type Step } from './check.ts'

const ROUND_MS = 5 * 60_000
const STEP_MS = 5000
/** A failure that counts already is looked at less often. */
const FAILING_STEP_MS = 15_000
const UNPROVED_STEP_MS = 60_000

/** What a round has found so far. It is `open` until every check has passed or one has lost its patience. */
export type Finding =
  | { state: 'open' | 'proved' }
  | { state: 'unproved'; message: string }
  | { state: 'failing'; reason: string; message: string }

export interface Round {
  startedAt: number
  /** Those that have yet to pass. Where several fail, the first is the cause. */
  checks: Check[]
  finding: Finding
  /** Whether its last step could not try a hop. Once is no news, since a connection is lost whenever a pod is replaced. */
  wasCutOff: boolean
  /** The wait before its next step, or before the next round. */
  pauseMs: number
}

/** One step of each open check. A round that is over gives way to a new one, whether or not it has ended well. */
export async function advance(previous: Round | undefined, newChecks: () => Check[], step: Step): Promise<Round> {
  const isCurrent = previous && Date.now() - previous.startedAt < ROUND_MS
  const { startedAt, checks } = isCurrent ? previous : { startedAt: Date.now(), checks: newChecks() }
  const outcomes = await Promise.all(checks.map((check) => check(step).then(() => undefined, asFault)))
  const faults = outcomes.filter((fault) => fault !== undefined)
  const finding = findingOf(faults, Date.now() - startedAt, Boolean(isCurrent && previous.wasCutOff))
  // One cause keeps its first words, or an error that counts something would have the status written at each step.
  const earlier = isCurrent ? previous.finding : undefined
  const isSame = earlier?.state === 'failing' && finding.state === 'failing' && earlier.reason === finding.reason
  const open = checks.filter((_, index) => outcomes[index])
  const [wasCutOff, pauseMs] = [faults.some(({ reason }) => !reason), pauseAfter(finding, startedAt)]
  return { startedAt, checks: open, finding: isSame ? earlier : finding, wasCutOff, pauseMs }
}

function pauseAfter({ state }: Finding, startedAt: number): number {
  if (state === 'proved') return startedAt + ROUND_MS - Date.now()
  if (state === 'unproved') return UNPROVED_STEP_MS
  return state === 'open' ? STEP_MS : FAILING_STEP_MS
}

function findingOf(faults: Fault[], ageMs: number, wasCutOff: boolean): Finding {
  const lasting = faults.filter(({ patienceMs }) => ageMs >= patienceMs)
  const { reason, message = '' } = lasting.find((fault) => fault.reason) ?? {}
  if (reason) return { state: 'failing', reason, message }
  if (faults.length > lasting.length || (faults.length > 0 && !wasCutOff)) return { state: 'open' }
  return lasting[0] ? { state: 'unproved', message: lasting[0].message } : { state: 'proved' }
}

function asFault(error: unknown): Fault {
  if (error instanceof Fault) return error
  throw error
}
