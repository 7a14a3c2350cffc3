import { messageOf } from '../../kube/errors.ts'
import { formatPath, type Path } from '../../kube/json.ts'

/**
 * What a problem means for the resource.
 *
 * - `warning`: it is ready all the same.
 * - `pending`: the answer is moments away and will start another reconcile, so the status stays as it is.
 * - `waiting`: it is not ready, and may get there by itself.
 * - `retrying`: something failed that may work next time, so the reconcile is repeated with backoff.
 * - `stalled`: it needs a person. It is reconciled again when an input changes.
 * - `suspended`: its owner has asked that it be left alone, so it is not `Ready`, though nothing need be wrong.
 */
export type Severity = 'warning' | 'pending' | 'waiting' | 'retrying' | 'stalled' | 'suspended'

/** What is wrong, and where. */
export interface Finding {
  message: string
  /** CamelCase, for conditions, Events and metrics. */
  reason?: string
  /** The field at fault, from the top of the resource. The `render` command turns it into a line number. */
  path?: Path
  /** The Secret, pod or child at fault, in the resource's namespace. */
  subject?: { kind: string; name: string }
  /** What the user should do about it. The `status` command shows it. */
  next?: string
  /** From `render`: admission refuses the change that causes it. Of any other it only warns, since the mend may be applied next. */
  denies?: boolean
}

/** A finding with its severity. A hook reports one and goes on, or throws one and stops. */
export interface Problem extends Finding {
  severity: Severity
  reason: string
  /** The error or errors behind it. It is never stored. */
  cause?: unknown
}

export const RECONCILE_ERROR = 'ReconcileError'

export function formatProblem({ path, message }: Finding): string {
  return path?.length ? `${formatPath(path)}: ${message}` : message
}

/**
 * Ends a hook with these problems. Thrown from `render`, it changes no child. Any other error counts as `retrying`.
 *
 * @example throw new ProblemError({ severity: 'waiting', reason: 'NoToken', message: 'waiting for the token' })
 */
export class ProblemError extends Error {
  override readonly name: string = 'ProblemError'
  readonly problems: Problem[]

  constructor(problems: Problem | Problem[]) {
    const told = firstOf([problems].flat())
    super(told.map(formatProblem).join('; '))
    this.problems = told
  }
}

/** A list can have a mistake in each of half a million items, which is more than a message or a call can take. */
const MAX_TOLD = 1000

function firstOf(problems: Problem[]): Problem[] {
  const next = problems[MAX_TOLD]
  if (!next) return problems
  const rest = { severity: next.severity, reason: next.reason, message: `and ${problems.length - MAX_TOLD} more` }
  return [...problems.slice(0, MAX_TOLD), rest]
}

/**
 * The `ProblemError` for bad input, whose problems are `stalled`.
 *
 * @example throw new InvalidInput('MissingSecret', { path: ['spec', 'secret'], message: `no Secret named ${name}` })
 */
export class InvalidInput extends ProblemError {
  override readonly name = 'InvalidInput'
  /** CamelCase, as conditions and Events need it. */
  readonly reason: string

  constructor(reason: string, findings: Finding | Finding[]) {
    super([findings].flat().map((finding) => ({ ...finding, severity: 'stalled', reason })))
    this.reason = reason
  }
}

/**
 * The problems that an error stands for.
 *
 * @example for (const problem of problemsOf(error)) context.report(problem)
 */
export function problemsOf(error: unknown): Problem[] {
  if (error instanceof ProblemError) return error.problems
  return [{ severity: 'retrying', reason: RECONCILE_ERROR, message: messageOf(error), cause: error }]
}

/**
 * What `read` gives, or undefined if it throws `InvalidInput`. For other resources, which report their own mistakes.
 *
 * @example const greetings = (await context.list(Greeting)).flatMap((one) => ifValid(() => parseResource(Greeting, one)) ?? [])
 */
export function ifValid<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (error instanceof InvalidInput) return undefined
    throw error
  }
}

/** Collects what validation finds, so that the user hears of every mistake at once. */
export interface Findings {
  reject(path: Path, message: string, reason?: string): void
  warn(path: Path, message: string, reason?: string): void
}

export function warning(finding: Finding): Problem {
  return { ...finding, severity: 'warning', reason: finding.reason ?? 'NeedsAttention' }
}

export function pending(reason: string, message: string): ProblemError {
  return new ProblemError({ severity: 'pending', reason, message })
}

export function isWarning({ severity }: Problem): boolean {
  return severity === 'warning'
}

export function isFailure({ severity }: Problem): boolean {
  return severity === 'stalled' || severity === 'retrying'
}

/** Whether it is a mistake in a program, whose author needs the stack, and not in its input or its surroundings. */
export function isBug(error: unknown): error is Error {
  return [TypeError, RangeError, ReferenceError].some((type) => error instanceof type && error.cause === undefined)
}
