import { setTimeout } from 'node:timers/promises'
import { budget } from './budget.ts'

const isChange = (line) => !/^{"type":"(BOOKMARK|ERROR)"/.test(line)

/** Each watch keeps its order, but falls behind the others and behind the answers to writes. */
export const delayedEvents = {
  name: 'delayed-events',
  start(run, tally) {
    const strikes = budget(run, tally, { odds: 0.25, limit: 12 })
    return {
      async event(_, watch, pass) {
        if (!watch.isBookkeeping && strikes()) await setTimeout(200 + run.dice.below(1300))
        pass()
      },
    }
  },
}

/** A live watch never has a gap, so an event is lost with its connection: before it, or in the middle of its line. */
export const droppedEvents = {
  name: 'dropped-events',
  start(run, tally) {
    const strikes = budget(run, tally, { odds: 0.25, limit: 6 })
    return {
      event(line, watch, pass) {
        if (watch.isBookkeeping || !isChange(line) || !strikes()) return pass()
        const part = line.slice(0, run.dice.below(2) * run.dice.below(line.length))
        if (run.dice.chance(0.5)) return watch.end(part)
        watch.write(part)
        watch.reset()
      },
    }
  },
}

/** A watch loses events for a while, and can then not be resumed. It is told so in the stream, or when it tries. */
export const expiredVersions = {
  name: 'expired-versions',
  start(run, tally) {
    const strikes = budget(run, tally, { odds: 0.25, limit: 6 })
    const [deaf, compacted] = [new WeakSet(), new Set()]
    const idOf = ({ path, query }) => `${path} ${query.get('labelSelector')} ${query.get('fieldSelector')}`
    return {
      request: (exchange, pass) =>
        exchange.isWatch && compacted.delete(idOf(exchange)) ? exchange.refuse(410, 'Expired') : pass(),
      event(line, watch, pass) {
        if (deaf.has(watch)) return
        if (watch.isBookkeeping || !isChange(line) || !strikes()) return pass()
        deaf.add(watch)
        setTimeout(run.dice.below(1500)).then(() => {
          if (run.dice.chance(0.5)) return watch.expire()
          compacted.add(idOf(watch))
          watch.end()
        })
      },
    }
  },
}

/** A watch is cut, and its reconnect gets one 404, as from an API server that has not yet loaded the kind. */
export const passing404 = {
  name: 'passing-404',
  start(run, tally) {
    const strikes = budget(run, tally, { odds: 0.25, limit: 6 })
    const cut = new Set()
    return {
      request: (exchange, pass) =>
        exchange.isWatch && cut.delete(exchange.path) ? exchange.refuse(404, 'NotFound') : pass(),
      event(line, watch, pass) {
        if (watch.isBookkeeping || !isChange(line) || !strikes()) return pass()
        cut.add(watch.path)
        watch.end()
      },
    }
  },
}

/** Every watch stays open and carries nothing more, and then a write gets no answer. Only the operator's timers help. */
export const silentConnections = {
  name: 'silent-connections',
  mostlyWaits: true,
  patienceMs: 240_000,
  start(run, tally) {
    let silent = new Set()
    let swallowsWrite = false
    const giveUp = (exchange) => exchange.closed.then(() => tally.strikes++)
    return {
      request(exchange, pass) {
        if (!swallowsWrite || !exchange.isWrite || exchange.target !== 'cluster') return pass()
        swallowsWrite = false
        return giveUp(exchange)
      },
      event: (_, watch, pass) => silent.has(watch) || pass(),
      step({ name }, pass) {
        if (name !== 'update') return pass()
        silent = new Set(run.watches)
        silent.forEach(giveUp)
        swallowsWrite = true
        return pass()
      },
    }
  },
}
