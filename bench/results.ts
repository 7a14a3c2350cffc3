import { appendFileSync, existsSync, readFileSync } from 'node:fs'

export type Figures = Record<string, number>

/** What one scenario measured of one contender, in one sandbox. */
export interface Run {
  scenario: string
  /** `keelson`, `keelson-no-webhooks`, `floor`, `peers`, or the name of a peer. */
  contender: string
  /** A count of resources, or minutes of churn. */
  size: number
  round: number
  figures: Figures
}

/** The middle value, or the mean of the two in the middle. NaN for none. */
export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2
}

/** The least value that this share of the values does not exceed. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN
}

/** The runs so far. Each goes into the file as it ends, so a benchmark that was cut short can be carried on. */
export class Results {
  readonly #file?: string
  readonly #runs: Run[]

  constructor(file?: string) {
    const lines = file && existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : []
    this.#file = file
    this.#runs = lines.map((line) => JSON.parse(line))
  }

  add(run: Run): void {
    this.#runs.push(run)
    if (this.#file) appendFileSync(this.#file, `${JSON.stringify(run)}\n`)
  }

  matching(wanted: Partial<Omit<Run, 'figures'>>): Run[] {
    return this.#runs.filter((run) => Object.entries(wanted).every(([key, value]) => run[key as keyof Run] === value))
  }
}
