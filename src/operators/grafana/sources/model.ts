import type { Findings } from 'keelson'
import { dig, isRecord, type JsonObject, messageOf, type Path } from 'keelson/kube'
import type { SourceSpec, Variable } from '../api/sources.ts'
import { countValues, MAX_NESTING, nestsTooDeeply } from './nesting.ts'
import { MAX_MODEL_BYTES, TOO_LARGE, unresolvable } from './text.ts'

/** A usual dashboard has 1.7 million in 32 MiB. */
const MAX_VALUES = 2_000_000

/**
 * The model that a source's text stands for. No error quotes the text, which may come from an address that the
 * resource's author cannot reach.
 *
 * @param path the field that the text came from
 */
export function buildModel(
  text: string,
  path: Path,
  { datasources = [], variables = [] }: Pick<SourceSpec, 'datasources'> & { variables?: Variable[] },
  warn: Findings['warn'],
): JsonObject {
  const json = text.replace(/^\uFEFF/, '')
  const given = parse(withInputs(json, datasources), path)
  const constants = constantsOf(given, path)
  const model = unwrapped(constants.length > 0 ? parse(withInputs(json, [...datasources, ...constants]), path) : given)
  const unmatched = new Map(variables.map(({ name }, index) => [name, index]))
  const values = new Map<unknown, string>(variables.map(({ name, value }) => [name, value]))
  for (const variable of variablesOf(model).filter(isRecord)) {
    const value = values.get(variable.name)
    if (value === undefined) continue
    select(variable, value)
    unmatched.delete(String(variable.name))
  }
  for (const [name, index] of unmatched)
    warn(['spec', 'variables', index, 'name'], `the model has no variable named ${name}`)
  return model
}

type Input = NonNullable<SourceSpec['datasources']>[number] & { path?: Path }

/** The form of Grafana 13, which only `/apis` takes. */
export function isV2(model: JsonObject): boolean {
  return isRecord(model.elements) && isRecord(model.layout)
}

export function variablesOf(model: JsonObject): unknown[] {
  return isV2(model) ? arrayAt(model, 'variables').map((one) => dig(one, 'spec')) : arrayAt(model, 'templating', 'list')
}

export function arrayAt(value: unknown, ...keys: string[]): unknown[] {
  const found = dig(value, ...keys)
  return Array.isArray(found) ? found : []
}

/** The UI saves a dashboard as a resource, whose name is its uid. A v2 model keeps the version that it is written in. */
function unwrapped(given: JsonObject): JsonObject {
  const { apiVersion, kind, spec } = given
  if (!/^Dashboard/.test(String(kind)) || !isRecord(spec)) return given
  const [model, uid] = [spec as JsonObject, dig(given, 'metadata', 'name')]
  return { ...model, ...(typeof uid === 'string' && { uid }), ...(isV2(model) && apiVersion && { apiVersion }) }
}

/** An export has a placeholder for each constant, and its value as the default of an input. */
function constantsOf(model: JsonObject, path: Path): Input[] {
  return arrayAt(model, '__inputs').flatMap((input) => {
    const { type, name, value } = isRecord(input) ? input : {}
    const isConstant = type === 'constant' && typeof name === 'string' && /^[^{}]+$/.test(name)
    return isConstant && typeof value === 'string' ? [{ inputName: name, datasourceName: value, path }] : []
  })
}

/** Reads the text once, however many inputs there are. Of two with one name, the first counts. */
function withInputs(json: string, inputs: Input[]): string {
  const names = new Map<string, { name: string; path: Path }>()
  for (const [index, { inputName, datasourceName, path: ofConstant }] of inputs.entries()) {
    const path = ofConstant ?? ['spec', 'datasources', index]
    if (!inputName || !(datasourceName || ofConstant))
      throw unresolvable(path, 'needs both inputName and datasourceName')
    if (/[{}]/.test(inputName)) throw unresolvable([...path, 'inputName'], 'must be the bare name, with no braces')
    const placeholder = escaped(`\${${inputName}}`)
    if (!names.has(placeholder)) names.set(placeholder, { name: escaped(datasourceName), path })
  }
  if (names.size === 0) return json
  let { length } = json
  return json.replace(/\$\{[^{}]*\}/g, (placeholder) => {
    const input = names.get(placeholder)
    if (!input) return placeholder
    length += input.name.length - placeholder.length
    if (length > MAX_MODEL_BYTES) throw unresolvable(input.path, `with this name in place, ${TOO_LARGE}`)
    return input.name
  })
}

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1)
}

function parse(json: string, path: Path): JsonObject {
  const first = /\S/.exec(json)?.[0]
  if (!first) throw unresolvable(path, 'the model is empty')
  if (first === '<') {
    throw unresolvable(path, 'the model is HTML or XML, not JSON. A URL must give the raw file, with no sign-in page')
  }
  if (first !== '{') throw unresolvable(path, 'the model is not a JSON object')
  if (nestsTooDeeply(json)) throw unresolvable(path, `the model is nested past the limit of ${MAX_NESTING} levels`)
  if (countValues(json) > MAX_VALUES)
    throw unresolvable(path, `the model has more than the limit of ${MAX_VALUES / 1e6} million values`)
  try {
    return JSON.parse(json)
  } catch (error) {
    throw unresolvable(path, `the model is not valid JSON${locate(json, messageOf(error))}`)
  }
}

/** The parser's own message may quote the text, and gives a position for most mistakes but not all. */
function locate(json: string, message: string): string {
  if (message === 'Unexpected end of JSON input') return ': it ends too early'
  const position = / at position (\d+)( \(line \d+ column \d+\))?$/.exec(message)?.[1]
  if (!position) return ': look for a comma before a closing bracket, or a value without double quotes'
  const lines = json.slice(0, Number(position)).split('\n')
  return ` at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
}

function select(variable: Record<string, unknown>, value: string): void {
  const choice = { selected: true, text: value, value }
  variable.current = choice
  if (!Array.isArray(variable.options)) return
  const options = variable.options.filter(isRecord)
  for (const option of options) option.selected = option.value === value
  if (!options.some((option) => option.selected)) variable.options.unshift({ ...choice })
}
