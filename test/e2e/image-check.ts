import { expect } from 'vitest'
import { make, Pod } from '../../src/kube/kinds.ts'
import { NotRun } from './report.ts'
import { eventually } from './waiting.ts'

const NOT_PULLED = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']

/** The function throws NotRun unless the cluster can pull each named image. Each is tried once. */
export function imageChecker(rig) {
  const failures = new Map()
  return async (names) => {
    const needed = names.filter((name) => name !== 's3' || !rig.options.s3Endpoint)
    const untried = needed.filter((name) => !failures.has(name))
    if (untried.length > 0) {
      const ns = await rig.createNamespace()
      const attempt = async (name) => failures.set(name, await pullFailure(ns, name, rig.images[name]))
      await Promise.all(untried.map(attempt)).finally(() =>
        rig.kubectl(['delete', 'namespace', ns.name, '--wait=false']),
      )
    }
    const reasons = needed.flatMap((name) => failures.get(name) ?? [])
    if (reasons.length > 0) throw new NotRun(reasons.join('\n'))
  }
}

async function pullFailure(ns, name, image) {
  // No image has this command, so the container ends as soon as its image is there.
  const containers = [{ name, image, command: ['/only-pulling'] }]
  await ns.create(Pod, make(Pod, { name }, { spec: { restartPolicy: 'Never', containers } }))
  return eventually(
    async () => {
      const { waiting, terminated } = (await ns.get(Pod, name)).status.containerStatuses?.[0].state ?? {}
      if (NOT_PULLED.includes(waiting?.reason)) return `--${name}-image ${image} cannot be pulled: ${waiting.message}`
      expect(terminated, `the cluster has run a container of ${image}`).toBeDefined()
    },
    { minutes: 10 },
  )
}
