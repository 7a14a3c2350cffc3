import { text } from 'node:stream/consumers'
import { expect } from 'vitest'
import { Deployment, make, Pod, Service } from '../../src/kube/kinds.ts'
import { isRolledOut } from '../../src/kube/workloads.ts'
import { conditionOf, namespaceScope } from '../support/namespace.ts'
import { eventually } from './waiting.ts'

export const asList = (items) => ({ apiVersion: 'v1', kind: 'List', items })

/** An object of one of Keelson's kinds. */
export const resource = ({ apiVersion, kind }, name, spec) => ({ apiVersion, kind, metadata: { name }, spec })

/** A namespace's usual calls, and those that need running containers. */
export function podScope(rig, name) {
  const ns = namespaceScope(name, { client: rig.client, tryKubectl: rig.tryKubectl, eventually })
  const pods = async (labelSelector) =>
    (await ns.list(Pod, { labelSelector })).filter(({ metadata }) => !metadata.deletionTimestamp)

  return Object.assign(ns, {
    pods,
    apply: (...objects) => ns.kubectl(['apply', '-f', '-'], asList(objects.flat())),
    host: (service) => `${service}.${name}.svc`,

    async logs(pod, container) {
      const path = `/api/v1/namespaces/${name}/pods/${pod}/log`
      return text(await rig.client.transport.stream({ method: 'GET', path, query: { container }, accept: '*/*' }))
    },

    rolledOut: (kind, workload) =>
      eventually(async () => {
        const live = await ns.get(kind, workload)
        expect(live !== undefined && isRolledOut(live), `${kind.kind} ${workload} has rolled out`).toBe(true)
      }),

    /** Resolves to the pods once there are `count`, all ready. */
    readyPods: (labelSelector, count = 1) =>
      eventually(async () => {
        const found = await pods(labelSelector)
        const states = found.map((pod) => conditionOf(pod)?.status)
        expect(states, `readiness of the pods ${labelSelector}`).toEqual(Array(count).fill('True'))
        return found
      }),

    /** Runs one container as a Deployment with the label `app`, and a Service if it has a `port`. Resolves to its pod. */
    async serve(app, { port, metadata, pod, ...container }) {
      const labels = { app }
      const readinessProbe = port && { tcpSocket: { port }, periodSeconds: 1 }
      const spec = {
        terminationGracePeriodSeconds: 1,
        // A variable such as S3_PORT would be taken for a setting.
        enableServiceLinks: false,
        containers: [{ name: app, readinessProbe, ...container }],
        ...pod,
      }
      const template = { metadata: { ...metadata, labels: { ...metadata?.labels, ...labels } }, spec }
      await ns.apply(
        make(Deployment, { name: app }, { spec: { selector: { matchLabels: labels }, template } }),
        port ? make(Service, { name: app }, { spec: { selector: labels, ports: [{ name: 'http', port }] } }) : [],
      )
      return (await ns.readyPods(`app=${app}`))[0]
    },
  })
}
