import { readFile } from 'node:fs/promises'
import * as z from 'zod'
import { readManifests } from '../src/kube/manifests.ts'
import type { KubeObject } from '../src/kube/objects.ts'
import { parseYaml } from '../src/kube/yaml.ts'

const peerSchema = z.strictObject({
  name: z.string().regex(/^(?!(keelson|floor|peers)$)[\w.-]+$/, 'must be one word, and not keelson, floor or peers'),
  serves: z.enum(['collectors', 'lokistacks', 'dashboards']).optional(),
  command: z.array(z.string()).min(1),
  env: z.record(z.string(), z.string()).default({}),
  manifests: z.array(z.string()).default([]),
})

/** Another operator, to be given the same work. */
export interface Peer extends Omit<z.output<typeof peerSchema>, 'manifests'> {
  objects: KubeObject[]
}

export async function readPeers(file: string): Promise<Peer[]> {
  const { data, error } = z.array(peerSchema).safeParse(parseYaml(await readFile(file, 'utf8')))
  if (error) throw new Error(`${file}: ${z.prettifyError(error)}`)
  return Promise.all(
    data.map(async ({ manifests, ...peer }) => ({
      ...peer,
      objects: (await readManifests(manifests)).map(({ object }) => object),
    })),
  )
}
