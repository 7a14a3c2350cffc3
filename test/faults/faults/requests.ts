import { writeFileSync } from 'node:fs'
import { OPERATOR_NAMESPACE } from '../../../src/install/installation.ts'
import { make, Secret } from '../../../src/kube/kinds.ts'
import { budget } from './budget.ts'

/** Reads and writes have a budget each, or the lists at the start would use it all up. */
function refusing(name, ...refusal) {
  return {
    name,
    start(run, tally) {
      const [read, write] = [budget(run, tally, { odds: 0.15, limit: 8 }), budget(run, tally, { odds: 0.3, limit: 8 })]
      return {
        request: (exchange, pass) => ((exchange.isWrite ? write : read)() ? exchange.refuse(...refusal) : pass()),
      }
    },
  }
}

export const tooManyRequests = refusing('429', 429, 'TooManyRequests', { 'retry-after': '1' })
export const serverErrors = refusing('500', 500, 'InternalError')

/** Every write lands, and its sender sees a reset or a timeout. Only a repetition gets its answer. */
export const lostReplies = {
  name: 'lost-replies',
  start(run, tally) {
    const seen = new Set()
    return {
      async request(exchange, pass) {
        const id = `${run.step?.name} ${exchange.signature}`
        if (!exchange.isWrite || seen.has(id)) return pass()
        await exchange.forward()
        if (!exchange.hasLanded) return exchange.reply()
        seen.add(id)
        tally.strikes++
        return run.dice.chance(0.5) ? exchange.reset() : exchange.refuse(504, 'Timeout')
      },
    }
  },
}

/**
 * The API server itself stops taking the token, and a new one is in the file only after it has said so. No token can be
 * had for less than ten minutes, so this one is bound to a Secret, and ends with that.
 */
export const expiredToken = {
  name: 'expired-token',
  async start(run, tally) {
    const { client, rig, tokenFile } = run
    const secret = await client.create(Secret, make(Secret, { namespace: OPERATOR_NAMESPACE, name: run.name }, {}))
    writeFileSync(tokenFile, await rig.issueToken({ kind: 'Secret', apiVersion: 'v1', name: run.name }))
    const refused = new Set()
    return {
      async request(exchange, pass) {
        await pass()
        if (exchange.answer?.status !== 401) return
        tally.strikes++
        refused.add(exchange.path)
      },
      async step({ name }, pass) {
        if (name !== 'update') return pass()
        await client.delete(Secret, secret)
        await run.until('a 401', () => tally.strikes > 0)
        const watched = [...run.watches].map(({ path }) => path)
        for (const watch of run.watches) watch.end()
        await run.change()
        await run.until('the watches to be refused', () => watched.every((path) => refused.has(path)))
        writeFileSync(tokenFile, rig.token)
        await pass()
      },
    }
  },
}
