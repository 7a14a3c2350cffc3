import pLimit from 'p-limit'

/** Lets writes through one at a time, so that a kill comes after exactly one and before its answer. */
function killing(run, tally, isFatal) {
  const inTurn = pLimit(1)
  return (exchange, pass) => {
    if (!exchange.isWrite) return pass()
    return inTurn(async () => {
      if (exchange.operator.isKilled) return
      await exchange.forward()
      if (!exchange.hasLanded || !isFatal(exchange)) return exchange.reply()
      tally.strikes++
      await run.restart()
    })
  }
}

/**
 * The n-th write is followed by a kill, for every n. Only the repetition of a write is spared: some work needs two in
 * one life, such as making a token and storing it.
 */
export const killAfterEveryWrite = {
  name: 'kill-after-every-write',
  start(run, tally) {
    const seen = new Set()
    const isNew = ({ signature }) =>
      !seen.has(`${run.step?.name} ${signature}`) && seen.add(`${run.step?.name} ${signature}`)
    return { request: killing(run, tally, isNew) }
  },
}

/** One kill in each step that gets as far, after which a single process has all the rest to do. */
export function killAfterWrite(n) {
  return {
    name: `kill-after-write-${n}`,
    start(run, tally) {
      let count = 0
      return {
        request: killing(run, tally, () => ++count === n),
        step(_, pass) {
          count = 0
          return pass()
        },
      }
    },
  }
}
