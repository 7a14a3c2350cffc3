/**
 * Starts faults in one run, each around those after it. A fault's `start(run, tally)` adds to `tally.strikes` whenever
 * it strikes, and gives any of these:
 *
 * - `request(exchange, pass)`, where `pass()` sends a request on and its answer back;
 * - `event(line, watch, pass)`, where `pass()` delivers a line of a watch;
 * - `step(step, pass)`, where `pass()` makes the step's changes and waits for their outcome;
 * - `apply(object, pass)`, where `pass()` applies the object as the user;
 * - `observe(pass)`, where `pass()` gives the objects to compare.
 */
export async function startFaults(run, faults) {
  const tallies = faults.map(({ name }) => ({ name, strikes: 0 }))
  const all = await Promise.all(faults.map((fault, index) => fault.start(run, tallies[index])))
  const chain =
    (name) =>
    (...given) =>
      all
        .flatMap((hooks) => hooks[name] ?? [])
        .reduceRight((pass, hook) => () => hook(...given.slice(0, -1), pass), given.at(-1))()
  return {
    tallies,
    ...Object.fromEntries(['request', 'event', 'step', 'apply', 'observe'].map((name) => [name, chain(name)])),
  }
}
