import type { Scenario, Settings } from './plan.ts'
import { median, type Results } from './results.ts'

/** The medians of the runs that have the sizes asked for. */
export class Summary {
  readonly sizes: Settings['sizes']
  readonly #results: Results

  constructor(results: Results, sizes: Settings['sizes']) {
    this.sizes = sizes
    this.#results = results
  }

  /** NaN if it was not measured. */
  median(scenario: Scenario, contender: string, figure: string): number {
    const runs = this.#results.matching({ scenario, contender, size: this.sizes[scenario] })
    return median(runs.flatMap(({ figures }) => figures[figure] ?? []))
  }

  contenders(scenario: Scenario): string[] {
    return [...new Set(this.#results.matching({ scenario, size: this.sizes[scenario] }).map((run) => run.contender))]
  }

  peers(scenario: Scenario): string[] {
    return this.contenders(scenario).filter((name) => !name.startsWith('keelson') && name !== 'floor')
  }
}

/** Three significant digits, and every digit of a whole number. */
export function formatNumber(value: number): string {
  return value.toLocaleString(
    'en-US',
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  )
}
