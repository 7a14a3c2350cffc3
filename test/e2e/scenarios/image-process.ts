import { expect } from 'vitest'
import { Lease, Pod } from '../../../src/kube/kinds.ts'
import { DaprInstance } from '../../../src/operators/dapr/api/kinds.ts'
import { DAPR_NAMESPACE, daprInstance, serveChart, WITH_DAPR } from '../programs/dapr.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

/** Runs in the pod, and gives each other process as `PID (NAME) STATE PARENT`. */
const listProcesses = (load) => {
  const fs = load('fs')
  const others = fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid)
  return others.map((pid) => fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ', 4).join(' '))
}

export default {
  shows: 'as process 1, Keelson reaps a Helm that has ended or was killed, and stops cleanly while one runs',
  images: ['nodejs'],
  keelson: { ...WITH_DAPR, replicas: 1 },

  async run(run) {
    const { ns, keelson, step } = run
    const pod = await keelson.restart()
    const toolbox = await startToolbox(run, ns)
    const dapr = await run.namespace(DAPR_NAMESPACE)
    const chart = await serveChart(toolbox, 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: only}\n')
    const hanging = { ...chart, repo: `http://${ns.host(toolbox.silent.name)}:443` }
    const processes = (...others) =>
      eventually(
        async () =>
          expect(await keelson.evaluate(pod, listProcesses)).toEqual([
            expect.stringMatching(/^1 \((node|MainThread)\)/),
            ...others,
          ]),
        { minutes: 1 },
      )
    const helm = expect.stringMatching(/\(helm\) [RS] 1$/)

    step('letting Helm end')
    await dapr.apply(daprInstance({ values: {}, chart }))
    await dapr.settled(DaprInstance, 'dapr-instance')
    await processes()

    step('deleting the resource while Helm waits for a repository')
    await dapr.apply(daprInstance({ values: {}, chart: hanging }))
    await processes(helm)
    await dapr.delete(DaprInstance, 'dapr-instance')
    await dapr.untilGone(DaprInstance, 'dapr-instance')
    await processes()

    step('sending SIGTERM while Helm waits for a repository')
    await dapr.apply(daprInstance({ values: {}, chart: hanging }))
    await processes(helm)
    const term = async () => (await keelson.ns.get(Lease, 'keelson')).spec.leaseTransitions
    const [before, sentAt] = [await term(), Date.now()]
    // The container may end before this command has answered.
    await keelson.evaluate(pod, () => process.kill(1, 'SIGTERM')).catch(() => {})
    const ended = await eventually(async () => {
      const [{ lastState }] = (await keelson.ns.get(Pod, pod.metadata.name)).status.containerStatuses
      expect(lastState.terminated).toBeDefined()
      return lastState.terminated
    })
    expect(ended).toMatchObject({ exitCode: 0, reason: 'Completed' })
    const seconds = Math.max(0, Math.ceil((Date.parse(ended.finishedAt) - sentAt) / 1000))
    expect(seconds, 'seconds from the signal to the exit').toBeLessThan(pod.spec.terminationGracePeriodSeconds)
    // The restarted container has the same identity, so it starts a new term only if the Lease was released.
    await eventually(async () => expect(await term()).toBe(before + 1), { minutes: 1 })
    run.note(`exit code 0, about ${seconds} s after SIGTERM, with the Lease released`)
  },
}
