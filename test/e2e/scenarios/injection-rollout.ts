import { expect } from 'vitest'
import { Deployment } from '../../../src/kube/kinds.ts'
import { Instrumentation } from '../../../src/operators/opentelemetry/api/instrumentation.ts'
import { resource } from '../pods.ts'
import { collector, podsOfCollector } from '../programs/collector.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

const SOURCE = "setInterval(() => require('node:http').get(process.env.URL, (answer) => answer.resume()), 2000)"

export default {
  shows: 'an application that started before its Instrumentation delivers spans by itself, and survives a bad agent',
  images: ['collector', 'nodejs', 'nodejs-agent'],

  async run(run) {
    const { ns, images, step, note } = run
    const toolbox = await startToolbox(run, ns)
    await toolbox.serveFile('/pears', 'ripe')
    await ns.apply(collector('central', { signal: 'traces' }))
    const [sink] = await ns.readyPods(podsOfCollector('central'))
    const env = [{ name: 'URL', value: `${toolbox.url}/pears` }]
    await ns.serve('till', { image: images.nodejs, command: ['node', '--eval', SOURCE], env })
    const deliversSpans = () =>
      eventually(async () => {
        const [only, ...others] = await ns.pods('app=till')
        expect(others, 'further pods').toEqual([])
        expect(await ns.logs(sink.metadata.name)).toContain(`k8s.pod.name: Str(${only.metadata.name})`)
        return only
      })

    step('waiting for a span')
    const startedAt = Date.now()
    const spec = {
      exporter: { endpoint: `http://${ns.host('central-collector')}:4318` },
      sampler: { type: 'always_on' },
      selector: { matchLabels: { app: 'till' }, language: 'nodejs' },
      rollout: { strategy: 'Automatic' },
    }
    await ns.apply(resource(Instrumentation, 'agents', spec))
    await deliversSpans()
    note(`the first span came ${Math.round((Date.now() - startedAt) / 1000)} s after the Instrumentation`)
    await ns.settled(Instrumentation, 'agents')
    const { template } = (await ns.get(Deployment, 'till')).spec

    step('giving it an agent that crashes')
    const nodejs = { env: [{ name: 'NODE_OPTIONS', value: '--require /absent.js' }] }
    await ns.apply(resource(Instrumentation, 'agents', { ...spec, nodejs }))
    const { status } = await ns.until(Instrumentation, 'agents', {
      status: { problems: [{ reason: 'RolloutHalted' }] },
    })
    note(status.problems[0].message)
    await eventually(async () => expect((await ns.get(Deployment, 'till')).spec.template).toEqual(template))
    await ns.rolledOut(Deployment, 'till')

    step('replacing the pod that was put back')
    const { metadata } = await deliversSpans()
    await ns.kubectl(['delete', 'pod', metadata.name])
    expect((await deliversSpans()).status.containerStatuses[0].restartCount).toBe(0)
  },
}
