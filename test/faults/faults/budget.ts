/**
 * `strikes()` says whether to strike now. It does at the first chance in each step, and then at random, up to `limit`
 * times. Without a limit, the operator's backoff would grow and a run would mostly wait.
 */
export function budget(run, tally, { odds, limit }) {
  let [step, spent] = [undefined, 0]
  return () => {
    if (step !== run.step) [step, spent] = [run.step, 0]
    if (spent === limit || (spent > 0 && !run.dice.chance(odds))) return false
    spent++
    tally.strikes++
    return true
  }
}
