/**
 * Objects with holes. `manifests` fills them in, and the chart gets them as a Helm template, so each is described once.
 * A field or an item whose hole is empty is left out.
 */
import { dig, isRecord } from '../kube/json.ts'

const HOLE = /⟦([\w.]+)⟧/g
const WHOLE = /^⟦(\.\.\.)?([\w.]+)⟧$/
const IF = '⟦if⟧'

/** The input at this path. Inside a longer text, it is written as text. Its type fits any field. */
export function input(path: string): never {
  return `⟦${path}⟧` as never
}

/** In a list: each item of that input. */
export function each(path: string): never {
  return `⟦...${path}⟧` as never
}

/** A field or an item that depends on whether an input is empty. */
export function when<T>(path: string, present: T | undefined, absent?: T): T {
  return { [IF]: path, present, absent } as T
}

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length === 0 : !value
}

function pathsIn(text: string): string[] {
  return [...text.matchAll(HOLE)].map(([, path = '']) => path)
}

export function filled<T>(template: T, inputs: object): T {
  const at = (path: string): unknown => dig(inputs, ...path.split('.'))
  // No result for what is left out, and several for `each`.
  const fill = (node: unknown): unknown[] => {
    if (Array.isArray(node)) return [node.flatMap(fill)]
    if (isRecord(node) && IF in node) return fill(isEmpty(at(String(node[IF]))) ? node.absent : node.present)
    if (isRecord(node))
      return [Object.fromEntries(Object.entries(node).flatMap(([key, value]) => fill(value).map((one) => [key, one])))]
    return typeof node === 'string' ? fillText(node, at) : [node].filter((value) => value !== undefined)
  }
  return fill(template)[0] as T
}

function fillText(text: string, at: (path: string) => unknown): unknown[] {
  const [, isEach, path] = WHOLE.exec(text) ?? []
  if ((path ? [path] : pathsIn(text)).some((one) => isEmpty(at(one)))) return []
  if (!path) return [text.replace(HOLE, (_, one: string) => String(at(one)))]
  return isEach ? (at(path) as unknown[]) : [at(path)]
}

/** The lines of a template for these objects. It expects the inputs in `$in`. */
export function asHelm(objects: unknown[]): string[] {
  return objects.flatMap((object) => linesOf('---', object, ''))
}

/** @param lead what stands before the value: `key:`, `-` or `---` */
function linesOf(lead: string, node: unknown, indent: string): string[] {
  const block = (opening: string, ...body: string[]): string[] => [
    `${indent}{{- ${opening} }}`,
    ...body,
    `${indent}{{- end }}`,
  ]
  const line = (value: string): string => `${indent}${lead}${lead === '---' ? '\n' : ' '}${value}`
  const inner = lead === '---' ? '' : `${indent}  `
  if (node === undefined) return []
  if (!JSON.stringify(node).includes('⟦')) return [line(JSON.stringify(node).replaceAll('{{', '{{"{{"}}'))]
  if (Array.isArray(node)) return [indent + lead, ...node.flatMap((item) => linesOf('-', item, inner))]
  if (isRecord(node) && IF in node) {
    const absent = node.absent === undefined ? [] : [`${indent}{{- else }}`, ...linesOf(lead, node.absent, indent)]
    return block(`if $in.${node[IF]}`, ...linesOf(lead, node.present, indent), ...absent)
  }
  if (isRecord(node))
    return [indent + lead, ...Object.entries(node).flatMap(([key, value]) => linesOf(`${key}:`, value, inner))]
  const text = String(node)
  const [, isEach, path] = WHOLE.exec(text) ?? []
  if (path) return block(`${isEach ? 'range' : 'with'} $in.${path}`, line('{{ toJson . }}'))
  const sources = pathsIn(text)
    .map((one) => `$in.${one}`)
    .join(' ')
  return block(
    `if and true ${sources}`,
    line(`{{ printf ${JSON.stringify(text.replace(HOLE, '%v'))} ${sources} | toJson }}`),
  )
}
