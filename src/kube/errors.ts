/** The body of a refusal, and of a watch's ERROR event. */
export interface Status {
  code?: number
  reason?: string
  message?: string
  details?: { causes?: StatusCause[] }
}

export interface StatusCause {
  reason?: string
  message?: string
  field?: string
}

/** The API server answered, and the answer was no. */
export class ApiError extends Error {
  override readonly name = 'ApiError'
  readonly code: number
  readonly causes: StatusCause[]

  constructor(code: number, status: Status) {
    super(status.message || `the API server answered ${code}`)
    this.code = code
    this.causes = status.details?.causes ?? []
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code)
}

/** For `.catch()`: turns the given answers into `undefined` and passes every other error on. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error
  }
}

/**
 * The text of whatever was thrown.
 *
 * @example const message = `cannot be read: ${messageOf(error)}`
 */
export function messageOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ')
  return error instanceof Error ? error.message : String(error)
}
