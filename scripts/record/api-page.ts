import type { Declaration, Entry } from './declarations.ts'

const INTRODUCTION = `# API reference

Generated from the source's comments by \`npm run generate\`. [Writing an operator](library.md) is the place to start. In
the examples, \`Greeting\`, \`greetings\` and \`greeter\` are a kind, its controller and its operator, \`context\` is that of
\`render\`, and other free names are what they say.`

/** The kinds of \`keelson/kube\` need no words of their own. */
export function isBuiltInKind({ file, name }: Declaration): boolean {
  return /kube\/(other-)?kinds\.d\.ts$/.test(file) && !['make', 'Foreign'].includes(name)
}

export function exampleOf({ doc }: Declaration): string | undefined {
  return doc.split('@example')[1]?.trim()
}

export function apiPage(entries: Entry[]): string {
  return `${[INTRODUCTION, ...entries.flatMap(sectionOf)].join('\n\n')}\n`
}

function sectionOf({ specifier, doc, exports, passedOn }: Entry): string[] {
  const kinds = [...new Set(exports.filter(isBuiltInKind).map(({ name }) => `\`${name}\``))]
  const described = exports.filter((declaration) => !isBuiltInKind(declaration))
  const sorted = described.toSorted((a, b) => Number(a.isType) - Number(b.isType) || a.name.localeCompare(b.name, 'en'))
  return [
    `## ${specifier}`,
    doc,
    ...passedOn.map((clause) => `It also exports \`${clause}\`.`),
    ...(kinds.length > 0 ? [`The kinds, for \`owns\`, \`reads\` and \`make\`: ${kinds.join(', ')}.`] : []),
    ...sorted.flatMap(entryOf),
  ]
}

function entryOf(declaration: Declaration): string[] {
  const { name, doc, text, isType } = declaration
  const prose = (doc.split('@example')[0] ?? '')
    .replace(/^@param (\w+)/gm, '- `$1`:')
    .replace(/^@throws/gm, '- Throws')
    .replace(/^@returns/gm, '- Returns')
  const example = exampleOf(declaration)
  // A constant's type says less than its example does.
  const signature = text.startsWith('const')
    ? []
    : [fenced('ts signature', text.replaceAll('    ', '  ').replace(/^ *#private;\n/m, ''))]
  return [
    `### ${name}${isType ? ' (type)' : ''}`,
    prose.trim(),
    ...signature,
    ...(example ? [fenced('ts', example)] : []),
  ]
}

function fenced(language: string, code: string): string {
  return `\`\`\`${language}\n${code}\n\`\`\``
}
