import { expect } from 'vitest'
import { ConfigMap, Deployment, Secret, StatefulSet } from '../../../src/kube/kinds.ts'
import { DaprInstance } from '../../../src/operators/dapr/api/kinds.ts'
import { DAPR_NAMESPACE, daprInstance, WITH_DAPR } from '../programs/dapr.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

function values({ images, options }, global) {
  const image = (name) => ({ name: images[name] })
  return {
    global,
    dapr_operator: { image: image('dapr-operator') },
    dapr_sentry: { image: image('dapr-sentry') },
    dapr_placement: { image: image('dapr-placement') },
    dapr_scheduler: { image: image('dapr-scheduler'), cluster: { storageClassName: options.storageClass } },
    dapr_sidecar_injector: {
      injectorImage: image('dapr-injector'),
      image: image('daprd'),
      sidecarImagePullPolicy: 'IfNotPresent',
    },
  }
}

const GREETER = "require('node:http').createServer((_, response) => response.end(process.env.NAME)).listen(8080)"

export default {
  shows: "Dapr's real chart comes up, keeps its trust bundle through a restart and new values, and its sidecars talk",
  images: ['dapr-operator', 'dapr-sentry', 'dapr-injector', 'dapr-placement', 'dapr-scheduler', 'daprd', 'nodejs'],
  keelson: WITH_DAPR,

  async run(run) {
    const { ns, keelson, images, step } = run
    const dapr = await run.namespace(DAPR_NAMESPACE)
    const trust = async () => [
      (await dapr.get(Secret, 'dapr-trust-bundle')).data,
      (await dapr.get(ConfigMap, 'dapr-trust-bundle')).data,
    ]
    const podIds = async () => (await dapr.pods()).map(({ metadata }) => metadata.uid)
    const toolbox = await startToolbox(run, ns)
    const startApplication = (name) =>
      ns.serve(name, {
        image: images.nodejs,
        command: ['node', '-e', GREETER],
        env: [{ name: 'NAME', value: name }],
        metadata: {
          annotations: {
            'dapr.io/enabled': 'true',
            'dapr.io/app-id': name,
            'dapr.io/app-port': '8080',
            'dapr.io/sidecar-listen-addresses': '0.0.0.0',
          },
        },
      })

    step('starting the control plane')
    await dapr.apply(daprInstance({ values: values(run, {}) }))
    await dapr.settled(DaprInstance, 'dapr-instance')
    const [issued, pods] = [await trust(), await podIds()]
    expect(Object.keys(issued[0])).toEqual(expect.arrayContaining(['ca.crt', 'issuer.crt', 'issuer.key']))

    step('starting an annotated pod')
    const early = await startApplication('early')
    expect(early.spec.containers.map(({ name }) => name)).toEqual(['early', 'daprd'])

    step('restarting Keelson')
    await keelson.restart()
    // The repair shows that the new process has rendered the chart and applied it.
    await dapr.kubectl(['delete', 'service', 'dapr-api'])
    await eventually(() => dapr.kubectl(['get', 'service', 'dapr-api']))
    expect(await trust()).toEqual(issued)
    expect(await podIds()).toEqual(pods)

    step('changing the values')
    await dapr.apply(daprInstance({ values: values(run, { logAsJson: true }) }))
    await dapr.settled(DaprInstance, 'dapr-instance')
    for (const kind of [Deployment, StatefulSet])
      for (const name of await dapr.names(kind)) await dapr.rolledOut(kind, name)
    expect(
      (await podIds()).filter((uid) => pods.includes(uid)),
      'pods on the old values',
    ).toEqual([])
    expect(await trust()).toEqual(issued)

    step('calling between a sidecar from before and one from after')
    const late = await startApplication('late')
    for (const [from, to] of [
      [early, 'late'],
      [late, 'early'],
    ])
      await eventually(async () =>
        expect(await toolbox.fetch(`http://${from.status.podIP}:3500/v1.0/invoke/${to}/method/name`)).toBe(to),
      )
  },
}
