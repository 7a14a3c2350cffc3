/** The scenario could not be tried, which says nothing about Keelson. */
export class NotRun extends Error {}

const count = (results, wanted) => results.filter(({ outcome }) => outcome === wanted).length

export function formatResult({ name, outcome, seconds, reason, notes }) {
  const details = [...notes, ...(reason ? reason.split('\n') : [])]
  return [`${outcome.padEnd(7)} ${name} (${Math.round(seconds)} s)`, ...details.map((line) => `  ${line}`)].join('\n')
}

export function formatTotals(results) {
  return ['passed', 'failed', 'not run'].map((outcome) => `${count(results, outcome)} ${outcome}`).join(', ')
}

/** 0 only if every scenario has passed. */
export function exitCodeOf(results) {
  if (count(results, 'failed') > 0) return 1
  return count(results, 'not run') > 0 ? 2 : 0
}
