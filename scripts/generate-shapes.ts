// Writes the field names and types of the Kubernetes types that our custom resources embed, from a cluster's OpenAPI.
// Usage, with KUBECONFIG naming a sandbox: npx tsx scripts/generate-shapes.ts
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { Client } from '../src/kube/client.ts'
import { clusterShapes } from '../src/kube/cluster-shapes.ts'
import { connect } from '../src/kube/connect.ts'

/** Fields of Kubernetes releases after the sandbox's. */
const NEWER_FIELDS: Record<string, Record<string, string>> = {
  PodCertificateProjection: { userAnnotations: '{}string' },
}

const embedded = readdirSync('src/operators', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts'))
  .flatMap((path) => [...readFileSync(`src/operators/${path}`, 'utf8').matchAll(/embedded<[^(]+>\(\s*'(\w+)'/g)])
  .map(([, name = '']) => name)

const client = new Client(await connect({}, process.env))
const shapes = await clusterShapes(client, ['ObjectMeta', ...embedded])
await client.close()
const lines = Object.keys(shapes)
  .sort()
  .map((name) => `  "${name}": ${JSON.stringify({ ...NEWER_FIELDS[name], ...shapes[name] })}`)
writeFileSync('src/kube/shapes.generated.json', `{\n${lines.join(',\n')}\n}\n`)
