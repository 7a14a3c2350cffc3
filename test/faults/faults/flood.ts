import pLimit from 'p-limit'
import { collectionPath } from '../../../src/kube/client.ts'

const COUNT = 80
/** Every tenth has this, which is nearly all that annotations may contain. */
const BALLAST = { 'flood.test/ballast': 'x'.repeat(250_000) }

/**
 * Another namespace gets many resources, some of them large, just before this one's change to a resource of the same kind.
 * The operator hears of them all at once, and has to deal with the change before half of the flood. In the next step, the
 * neighbour edits its resources for as long as that step takes.
 */
export const floodingNeighbour = {
  name: 'flooding-neighbour',
  async start(run, tally) {
    const { client, rig, scenario } = run
    const kind = scenario.refuses
    const neighbour = await rig.cluster.namespace({ name: `beside-${run.name}` })
    run.neighbours.push(neighbour.name)
    const names = Array.from({ length: COUNT }, (_, index) => `flood-${index}`)
    const inTurn = pLimit(2)
    const forEach = (act) => Promise.all(names.map((name, index) => inTurn(act, name, index)))
    let [heard, served, servedBefore] = [undefined, new Set(), undefined]

    // Helm takes longer than the whole flood, whose resources are refused at once. So Dapr's turn has come when it starts.
    const helmRuns = () => rig.helm.runs().filter((line) => line.includes(run.name)).length
    let helmRunsBefore

    /** The step's mistake, which costs the sandbox no pods. */
    const flood = async (step) => {
      const { spec } = step.objects(neighbour.name).find((object) => object.kind === kind.kind)
      let hear
      heard = new Promise((resolve) => {
        hear = resolve
      })
      await forEach((name, index) => {
        const metadata = { name, labels: { run: run.name }, annotations: index % 10 ? undefined : BALLAST }
        return neighbour.create(kind, { metadata, spec: { ...spec, ...scenario.firstMistake } })
      })
      await run.change()
      helmRunsBefore = helmRuns()
      hear()
    }
    const churn = async (isOver) => {
      for (let round = 0; !isOver(); round++)
        await forEach(
          (name) => isOver() || neighbour.patch(kind, name, { metadata: { labels: { round: `${round}` } } }),
        )
    }

    return {
      async event(_, { path }, pass) {
        if (path.endsWith(`/${kind.plural}`)) await heard
        pass()
      },
      request(exchange, pass) {
        const isStatusIn = (namespace) =>
          exchange.isWrite &&
          exchange.path.startsWith(collectionPath(kind, namespace)) &&
          exchange.path.endsWith('/status')
        if (isStatusIn(neighbour.name)) served.add(exchange.path)
        if ((isStatusIn(run.name) || helmRuns() > helmRunsBefore) && heard) servedBefore ??= served.size
        return pass()
      },
      async step(step, pass) {
        if (step.name === 'mistake') {
          await flood(step)
          await pass()
          if (!(servedBefore < COUNT / 2))
            run.complain(`the change waited for ${servedBefore} of the neighbour's ${COUNT}`)
          await run.until("the neighbour's turn", () => served.size === COUNT)
          tally.strikes += COUNT
        } else if (step.name === 'second update') {
          let isOver = false
          await Promise.all([churn(() => isOver), pass().finally(() => (isOver = true))])
          await client.transport.json({ method: 'DELETE', path: collectionPath(kind, neighbour.name) })
        } else await pass()
      },
    }
  },
}
