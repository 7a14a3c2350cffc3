import SHAPES from '../../src/kube/shapes.generated.json' with { type: 'json' }
import { openApiOf } from '../../src/runtime/api/openapi.ts'
import { kindOf } from '../support/every-kind.ts'

export const specSchemaOf = (resource) => openApiOf(kindOf(resource).spec)

/** A CRD leaves an embedded Kubernetes type opaque, so its fields come from our table. */
export const expanded = (schema) => (schema.title in SHAPES ? schemaOfShape(schema.title) : schema)

/** The schema of a map's field, which is empty if anything may be there. */
export function schemaOfField({ properties, additionalProperties }, name) {
  return (properties && Object.hasOwn(properties, name) ? properties[name] : additionalProperties) ?? {}
}

function schemaOfShape(type) {
  if (type in SHAPES) {
    const fields = Object.entries(SHAPES[type])
    return {
      type: 'object',
      properties: Object.fromEntries(fields.map(([name, field]) => [name, fieldSchema(field.replace(/!$/, ''))])),
      required: fields.filter(([, field]) => field.endsWith('!')).map(([name]) => name),
    }
  }
  return { Quantity: { enum: ['1Gi', '0', '100m', 5] }, IntOrString: { enum: [1, '25%', 'http'] } }[type] ?? { type }
}

function fieldSchema(type) {
  if (type.startsWith('[]')) return { type: 'array', items: fieldSchema(type.slice(2)) }
  if (type.startsWith('{}')) return { type: 'object', additionalProperties: fieldSchema(type.slice(2)) }
  return type in SHAPES ? { title: type } : schemaOfShape(type)
}
