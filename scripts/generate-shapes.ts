// Writes the field names and types of the Kubernetes types that our custom resources embed, from a cluster's OpenAPI.
// Usage, with KUBECONFIG naming a sandbox: npx tsx scripts/generate-shapes.ts
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { Client } from '../src/kube/client.ts'
import { connect } from '../src/kube/connect.ts'

interface Schema {
  type?: string
  $ref?: string
  allOf?: Schema[]
  items?: Schema
  additionalProperties?: Schema
  properties?: Record<string, Schema>
  required?: string[]
}

const GROUPS = ['api/v1', 'apis/apps/v1', 'apis/autoscaling/v2', 'apis/networking.k8s.io/v1']

/** Fields of Kubernetes releases after the sandbox's. */
const NEWER_FIELDS: Record<string, Record<string, string>> = {
  PodCertificateProjection: { userAnnotations: '{}string' },
}

/** Required by Kubernetes, but not of an override, which is merged into an object that has them. */
const OPTIONAL_FIELDS = ['PodSpec.containers']

const client = new Client(await connect({}, process.env))
const schemas: Record<string, Schema> = {}
for (const group of GROUPS) {
  const document = await client.transport.json<{ components: { schemas: object } }>({
    method: 'GET',
    path: `/openapi/v3/${group}`,
  })
  for (const [name, schema] of Object.entries(document.components.schemas))
    schemas[name.split('.').at(-1) ?? ''] = schema
}
await client.close()

const shapes = new Map<string, Record<string, string>>()

function typeOf(schema: Schema): string {
  const reference = (schema.allOf?.[0] ?? schema).$ref
  if (reference) return include(reference.split('.').at(-1) ?? '')
  if (schema.items) return `[]${typeOf(schema.items)}`
  return schema.additionalProperties ? `{}${typeOf(schema.additionalProperties)}` : (schema.type ?? 'object')
}

function include(name: string): string {
  const schema = schemas[name]
  if (!schema) throw new Error(`none of ${GROUPS.join(', ')} has a type named ${name}`)
  if (name === 'Quantity' || name === 'IntOrString' || shapes.has(name)) return name
  if (!schema.properties) return typeOf(schema)
  const fields = { ...NEWER_FIELDS[name] }
  shapes.set(name, fields)
  const required = schema.required?.filter((field) => !OPTIONAL_FIELDS.includes(`${name}.${field}`))
  for (const [field, property] of Object.entries(schema.properties))
    fields[field] = typeOf(property) + (required?.includes(field) ? '!' : '')
  return name
}

include('ObjectMeta')
for (const file of readdirSync('src/operators', { recursive: true, encoding: 'utf8' }).filter((path) =>
  path.endsWith('.ts'),
)) {
  for (const [, name = ''] of readFileSync(`src/operators/${file}`, 'utf8').matchAll(/embedded<[^(]+>\(\s*'(\w+)'/g))
    include(name)
}
const lines = [...shapes.keys()].sort().map((name) => `  "${name}": ${JSON.stringify(shapes.get(name))}`)
writeFileSync('src/kube/shapes.generated.json', `{\n${lines.join(',\n')}\n}\n`)
