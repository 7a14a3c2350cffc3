import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { Deployment, Lease, Pod } from '../../src/kube/kinds.ts'
import { toYaml } from '../../src/kube/yaml.ts'
import { keelson, temporaryDir } from '../support/process.ts'
import { imageFlags } from './images.ts'
import { eventually } from './waiting.ts'

export const NAMESPACE = 'keelson-system'
const PODS = 'app.kubernetes.io/name=keelson'

/** What a file of gates has to say to give the behaviour of no file. */
const USUAL_GATES = {
  lokiStackGateway: true,
  lokiStackWebhook: true,
  alertingRuleWebhook: true,
  recordingRuleWebhook: true,
  rulerConfigWebhook: true,
}

export const TLS_GATES = { httpEncryption: true, grpcEncryption: true, builtInCertManagement: { enabled: true } }

/** Installs Keelson as docs/install.md says, or changes the installation that is there. */
export async function installKeelson(rig, wanted = {}) {
  await rig.kubectl(['apply', '-f', '-'], await manifests(rig, wanted))
  const ns = rig.scope(NAMESPACE)
  const installation = {
    ns,
    pods: () => ns.pods(PODS),

    /** Resolves to the leader's pod, once the rollout is over and no earlier pod is left. */
    async leader() {
      await ns.rolledOut(Deployment, 'keelson')
      return eventually(async () => {
        const pods = await ns.list(Pod, { labelSelector: PODS })
        expect(pods.filter(({ metadata }) => metadata.deletionTimestamp).length, 'pods that are stopping').toBe(0)
        const holder = (await ns.get(Lease, 'keelson'))?.spec.holderIdentity
        const leader = pods.find(({ metadata }) => holder === `${metadata.name}_${metadata.uid}`)
        expect(leader, 'a pod that holds the Lease').toBeDefined()
        return leader
      })
    },

    async restart() {
      await ns.kubectl(['rollout', 'restart', 'deployment/keelson'])
      return installation.leader()
    },

    /** Calls `inspect` in a second Node in the pod, since the image has no shell. Resolves to its result. */
    async evaluate({ metadata }, inspect) {
      const script = `console.log(JSON.stringify((${inspect})(process.getBuiltinModule) ?? null))`
      return JSON.parse((await ns.kubectl(['exec', metadata.name, '--', '/nodejs/bin/node', '-e', script])).stdout)
    },
  }
  await installation.leader()
  return installation
}

/** Puts the last release in its place, from that one's own manifests. It needs the image `previous`. */
export async function installPrevious(rig, ns) {
  const { images } = rig
  const args = ['manifests', '--output=json', `--image=${images.previous}`, '--', ...imageFlags(images)]
  const spec = { restartPolicy: 'Never', containers: [{ name: 'manifests', image: images.previous, args }] }
  await ns.create(Pod, { metadata: { name: 'manifests' }, spec })
  await ns.until(Pod, 'manifests', { status: { phase: 'Succeeded' } })
  await rig.kubectl(['apply', '-f', '-'], await ns.logs('manifests'))
  await rig.scope(NAMESPACE).rolledOut(Deployment, 'keelson')
}

async function manifests({ images }, { operators, gates, replicas }) {
  const dir = temporaryDir()
  const config = join(dir.path, 'gates.yaml')
  writeFileSync(config, toYaml({ featureGates: { ...USUAL_GATES, ...gates } }))
  const { code, stdout, stderr } = await keelson([
    'manifests',
    '--output=json',
    `--image=${images.keelson}`,
    ...(operators ? [`--operators=${operators}`] : []),
    ...(replicas ? [`--replicas=${replicas}`] : []),
    ...(gates ? [`--loki-config=${config}`] : []),
    '--',
    ...imageFlags(images),
  ]).finally(dir.remove)
  expect(code, stderr).toBe(0)
  return JSON.parse(stdout)
}
