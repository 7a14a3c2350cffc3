/** What users' programs and manifests can depend on, one fact to a line, so that a line which goes is a break. */
import { commandLineOf } from '../../src/cli/command-line.ts'
import type { Program } from '../../src/cli/program.ts'
import { crds } from '../../src/install/installation.ts'
import { defaultControllers } from '../../src/install/manifests.ts'
import { dig } from '../../src/kube/json.ts'
import type { OpenApiSchema } from '../../src/runtime/api/openapi-schema.ts'
import { type Declaration, type Entry, withAllMentioned, withoutComments } from './declarations.ts'

export function exportFacts(entries: Entry[]): string[] {
  return [
    ...entries.flatMap(({ specifier, exports, passedOn }) =>
      [...exports.map(({ name }) => name), ...passedOn].map((name) => `export ${specifier}: ${name}`),
    ),
    ...withAllMentioned(entries.flatMap((entry) => entry.exports)).flatMap(signatureFacts),
  ]
}

/** An interface or a class has a line for each member, so that adding one takes no line away. */
function signatureFacts({ name, text }: Declaration): string[] {
  const code = withoutComments(text).replace(/import\("[^"]*"\)\./g, '')
  const onOneLine = (lines: string): string => lines.replace(/\s+/g, ' ').trim()
  if (!/^(interface|class)/.test(code)) return [onOneLine(code)]
  const [head = '', ...members] = code.replace(/\n\}$/, '').split(/\n {4}(?=[^ }])/)
  const prefix = `${code.split(' ')[0]} ${name}`
  return [
    onOneLine(head),
    ...members.filter((line) => !line.startsWith('#')).map((line) => `${prefix}.${onOneLine(line)}`),
  ]
}

export function commandFacts(program: Program): string[] {
  return commandLineOf(program).commands.flatMap((command) => [
    command.name(),
    ...command.options.flatMap(({ flags, envVar, argChoices = [] }) => {
      const flag = `${command.name()} ${flags.replace(/<.*>/, '<>').replace(/\[.*\]/, '[]')}`
      return [
        flag,
        ...(envVar ? [`${flag} from ${envVar}`] : []),
        ...argChoices.map((choice) => `${flag} takes ${choice}`),
      ]
    }),
  ])
}

export function fieldFacts({ operators }: Program): string[] {
  return crds(operators.flatMap(defaultControllers)).flatMap((crd) => {
    const aliases = ['shortNames', 'categories'].flatMap((list) => dig(crd, 'spec', 'names', list) ?? [])
    const versions = (dig(crd, 'spec', 'versions') as object[]).filter((version) => dig(version, 'served'))
    return [
      ...aliases.map((alias) => `${crd.metadata.name} is also ${alias}`),
      ...versions.flatMap((version) => {
        const at = `${crd.metadata.name}/${dig(version, 'name')} `
        const schemaOf = (part: string) =>
          dig(version, 'schema', 'openAPIV3Schema', 'properties', part) as OpenApiSchema
        return ['spec', 'status'].flatMap((part) => schemaFacts(schemaOf(part), at + part))
      }),
    ]
  })
}

/** Whatever restricts a field stands on the field's own line, so that a new restriction takes that line away. */
function schemaFacts(schema: OpenApiSchema, path: string): string[] {
  const { properties = {}, additionalProperties, items, description: _, enum: choices, type = 'any', ...rules } = schema
  const restrictions = Object.keys(rules).length > 0 ? [JSON.stringify(rules)] : []
  return [
    [path, choices ? 'choice' : type, ...restrictions].join(' '),
    ...(Array.isArray(choices) ? choices.map((choice) => `${path} takes ${JSON.stringify(choice)}`) : []),
    ...Object.entries(properties).flatMap(([name, field]) => schemaFacts(field, `${path}.${name}`)),
    ...(items ? schemaFacts(items, `${path}[]`) : []),
    ...(additionalProperties ? schemaFacts(additionalProperties, `${path}.*`) : []),
  ]
}
