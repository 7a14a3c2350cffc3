/** What can be told of a model without knowing its panels' plugins. */
import { dig, isRecord, type JsonObject } from 'keelson/kube'
import { isV2, variablesOf } from './model.ts'

export type Shape = 'dashboard' | 'panel'

const MARKS: Record<Shape, { text: string; anyOf: string[] }> = {
  dashboard: { text: 'title', anyOf: ['panels', 'rows', 'elements', 'schemaVersion', 'templating', 'uid'] },
  panel: { text: 'type', anyOf: ['targets', 'options', 'fieldConfig', 'gridPos', 'datasource', 'uid'] },
}

const MAX_DATASOURCES = 100
const MAX_NAME = 200

/** A download may be any JSON that the operator can reach, and only a model may be shown to whoever named the address. */
export function hasShape(model: JsonObject, shape: Shape): boolean {
  const { text, anyOf } = MARKS[shape]
  const names = Object.keys(model)
  const isBare = names.every((name) => ['title', 'name', 'type', 'description', 'id', 'version'].includes(name))
  return isBare
    ? 'title' in model || 'name' in model
    : typeof model[text] === 'string' && anyOf.some((name) => name in model)
}

/** The names and uids of those that its panels and variables query, but for what a variable stands for. */
export function datasourcesOf(model: JsonObject): string[] {
  const variables = new Set(variablesOf(model).map((variable) => dig(variable, 'name')))
  const found = new Set<string>()
  const visit = (value: unknown): void => {
    if (Array.isArray(value)) value.forEach(visit)
    if (!isRecord(value) || found.size >= MAX_DATASOURCES) return
    const { datasource } = value
    const name = isRecord(datasource) ? (datasource.uid ?? datasource.name) : datasource
    const isVariable = typeof name === 'string' && variables.has(/(?:\$\{?|\[\[)(\w+)/.exec(name)?.[1] ?? NONE)
    // A slice would keep the whole text alive, and a copy does not.
    if (typeof name === 'string' && !isVariable) found.add(structuredClone(name.slice(0, MAX_NAME)))
    for (const key of INSIDE) visit(value[key])
  }
  visit(model)
  if (isV2(model)) visit(Object.values(model.elements ?? {}))
  return [...found]
}

const NONE = Symbol('no variable')
/** Elsewhere, as in a panel's options, a field of that name may mean something else. */
const INSIDE = [
  'rows',
  'panels',
  'targets',
  'templating',
  'annotations',
  'list',
  'variables',
  'spec',
  'data',
  'queries',
  'query',
]
