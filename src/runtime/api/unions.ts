/** A CRD's schema cannot offer a choice of shapes. It gets one shape that covers them all, and rules in CEL for the rest. */
import { sameJson } from '../../kube/json.ts'
import type { Rule } from './fields.ts'
import type { OpenApiSchema } from './openapi-schema.ts'

const RESERVED =
  /^(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/
const ESCAPES: Record<string, string> = { __: '__underscores__', '.': '__dot__', '-': '__dash__', '/': '__slash__' }

/** Undefined if no one shape covers them. */
export function covering(options: OpenApiSchema[]): OpenApiSchema | undefined {
  const [first] = options
  if (!first || options.every((option) => sameJson(option, first))) return first
  const types = [...new Set(options.map(({ type }) => type))].sort()
  if (sameJson(types, ['integer', 'string'])) return { 'x-kubernetes-int-or-string': true }
  if (types.length > 1 || !first.type || first.type === 'array') return undefined
  if (first.type === 'object') return discriminated(options)
  const values = options.map((option) => option.enum)
  return { type: first.type, ...(values.every(Array.isArray) && { enum: [...new Set(values.flat())] }) }
}

function discriminated(options: OpenApiSchema[]): OpenApiSchema | undefined {
  const names = [...new Set(options.flatMap(({ properties = {} }) => Object.keys(properties)))]
  const key = names.find((name) => {
    const values = options.map((option) => requiredIn(option).includes(name) && option.properties?.[name]?.enum)
    return values.every(Array.isArray) && new Set(values.flat()).size === values.flat().length
  })
  if (key === undefined || !names.every((name) => /^[a-z_./-][\w./-]*$/i.test(name))) return undefined
  const properties: Record<string, OpenApiSchema> = {}
  for (const name of names) {
    const fields = options.map((option) => option.properties?.[name]).filter((field) => field !== undefined)
    // The server would give one option's default to the others too. Parsing fills it in.
    const field = covering(fields.map(({ default: _default, description: _text, ...rest }) => rest))
    if (!field) return undefined
    properties[name] = { ...field, description: fields[0]?.description }
  }
  const rules = options.flatMap((option) => rulesOf(option, key, names))
  return { type: 'object', properties, required: [key], ...(rules.length > 0 && { 'x-kubernetes-validations': rules }) }
}

function rulesOf(option: OpenApiSchema, key: string, names: string[]): Rule[] {
  const values = option.properties?.[key]?.enum as unknown[]
  const unlessOther = `!(${celField(key)} in ${JSON.stringify(values)}) ||`
  const when = `where ${key} is ${values.join(' or ')}`
  const needed = requiredIn(option).filter((name) => name !== key)
  const foreign = names.filter((name) => !option.properties?.[name])
  return [
    ...needed.map((name) => ({
      rule: `${unlessOther} has(${celField(name)})`,
      message: `${name} is required ${when}`,
    })),
    ...foreign.map((name) => ({
      rule: `${unlessOther} !has(${celField(name)})`,
      message: `${name} has no place ${when}`,
    })),
  ]
}

function requiredIn({ required }: OpenApiSchema): string[] {
  return Array.isArray(required) ? required : []
}

function celField(name: string): string {
  return `self.${RESERVED.test(name) ? `__${name}__` : name.replace(/__|[./-]/g, (text) => ESCAPES[text] ?? text)}`
}
