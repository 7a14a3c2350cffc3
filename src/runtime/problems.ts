import { formatPath, type Path } from '../kube/json.ts'

/** One mistake or warning. */
export interface Problem {
  message: string
  /** The field at fault, from the top of the resource. `render` turns it into a line number. */
  path?: Path
  /** CamelCase. An error's first reason is that of its condition, and warnings with one get a condition of their own. */
  reason?: string
}

export function formatProblem({ path, message }: Problem): string {
  return path?.length ? `${formatPath(path)}: ${message}` : message
}

/**
 * The user's input is wrong, so trying again cannot help. Thrown from `render`, it lands in the status and an Event,
 * changes no child, and waits for the resource or something that it read to change. Any other error is retried.
 *
 * @example throw new InvalidInput('MissingSecret', { path: ['spec', 'secret'], message: `no Secret named ${name}` })
 */
export class InvalidInput extends Error {
  override readonly name = 'InvalidInput'
  /** CamelCase, as conditions and Events need it. */
  readonly reason: string
  readonly problems: Problem[]

  constructor(reason: string, problems: Problem | Problem[]) {
    super([problems].flat().map(formatProblem).join('; '))
    this.reason = reason
    this.problems = [problems].flat()
  }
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

/**
 * Ends a pass that waits for something which will wake it. Nothing is pruned, and the status stays as it is.
 *
 * @example if (!(await context.get(Secret, name))) throw new NotYet('another controller is about to make it')
 */
export class NotYet extends Error {
  override readonly name = 'NotYet'
}

/** Collects what validation finds, so that the user hears of every mistake at once. */
export interface Findings {
  reject(path: Path, message: string, reason?: string): void
  warn(path: Path, message: string, reason?: string): void
}
