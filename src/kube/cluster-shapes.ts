/** Reads the fields of Kubernetes' types from a cluster's own OpenAPI documents. */
import type { Client, RequestOptions } from './client.ts'
import { addShapes, SHAPE_NAMES, type Shapes, TABLE_MINOR_VERSION } from './shapes.ts'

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

/** Required by Kubernetes, but not of an override, which is merged into an object that has them. */
const OPTIONAL_FIELDS = ['PodSpec.containers']

/** Has embedded types take the fields that a cluster has, if that is newer than our table. */
export async function learnShapes({ transport }: Client, { signal }: RequestOptions = {}): Promise<void> {
  const { minor } = await transport.json<{ minor: string }>({ method: 'GET', path: '/version', signal })
  if (Number.parseInt(minor, 10) > TABLE_MINOR_VERSION)
    addShapes(await clusterShapes({ transport }, SHAPE_NAMES, signal))
}

/** The shapes of those of these types that the cluster has, and of the types in them. */
export async function clusterShapes(
  { transport }: Pick<Client, 'transport'>,
  names: string[],
  signal?: AbortSignal,
): Promise<Shapes> {
  const schemas = new Map<string, Schema>()
  for (const group of GROUPS) {
    const request = { method: 'GET', path: `/openapi/v3/${group}`, signal } as const
    const { components } = await transport.json<{ components: { schemas: Record<string, Schema> } }>(request)
    for (const [name, schema] of Object.entries(components.schemas)) schemas.set(lastPart(name), schema)
  }
  const shapes: Shapes = {}

  function typeOf(schema: Schema): string {
    const reference = (schema.allOf?.[0] ?? schema).$ref
    if (reference) return include(lastPart(reference))
    if (schema.items) return `[]${typeOf(schema.items)}`
    return schema.additionalProperties ? `{}${typeOf(schema.additionalProperties)}` : (schema.type ?? 'object')
  }

  function include(name: string): string {
    const schema = schemas.get(name)
    if (!schema || name === 'Quantity' || name === 'IntOrString' || name in shapes) return name
    if (!schema.properties) return typeOf(schema)
    const fields: Shapes[string] = {}
    shapes[name] = fields
    const required = schema.required?.filter((field) => !OPTIONAL_FIELDS.includes(`${name}.${field}`))
    for (const [field, property] of Object.entries(schema.properties))
      fields[field] = typeOf(property) + (required?.includes(field) ? '!' : '')
    return name
  }

  for (const name of names) include(name)
  return shapes
}

function lastPart(name: string): string {
  return name.slice(name.lastIndexOf('.') + 1)
}
