import { randomUUID } from 'node:crypto'
import { expect } from 'vitest'
import { Client } from '../../src/kube/client.ts'
import { connect } from '../../src/kube/connect.ts'
import { make, Namespace, ServiceAccount } from '../../src/kube/kinds.ts'
import { keelson, launch } from '../support/process.ts'
import { imageChecker } from './image-check.ts'
import { podScope } from './pods.ts'
import { eventually } from './waiting.ts'

/** The cluster of `--context`. Every request and every command goes through here, so none can reach another. */
export async function connectRig(options) {
  const { kubeconfig, context } = options
  const target = [`--context=${context}`, ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [])]
  const client = new Client(await connect({ kubeconfig, context }, process.env))
  const launchKubectl = (args, input) =>
    launch('kubectl', [...target, ...args], {
      cwd: process.cwd(),
      input: typeof input === 'object' ? JSON.stringify(input) : input,
    })

  const rig = {
    options,
    images: options.images,
    client,
    launchKubectl,
    helmTarget: [`--kube-context=${context}`, ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [])],
    tryKubectl: (args, input) => launchKubectl(args, input).ended,
    async kubectl(args, input) {
      const result = await rig.tryKubectl(args, input)
      if (result.code !== 0) throw new Error(`kubectl ${args.join(' ')}: ${result.stderr.trim()}`)
      return result
    },
    tryKeelson: (args) => keelson([...args, ...target], { cwd: process.cwd() }),
    scope: (name) => podScope(rig, name),
    async createNamespace(name = `e2e-${randomUUID().slice(0, 8)}`) {
      await client.create(Namespace, make(Namespace, { name }, {}))
      const ns = rig.scope(name)
      await ns.until(ServiceAccount, 'default')
      const isGone = async () => expect(await client.get(Namespace, { name }), `namespace ${name}`).toBeUndefined()
      return {
        ...ns,
        remove: () => rig.kubectl(['delete', 'namespace', name, '--wait=false']).then(() => eventually(isGone)),
      }
    },
  }
  await rig.kubectl(['get', '--raw=/readyz'])
  return Object.assign(rig, { requireImages: imageChecker(rig) })
}
