/** Pairs the items of a list with the steps that stand for them in `managedFields`, such as `k:{"name":"app"}`. */
import { isRecord } from '../../kube/json.ts'
import type { FieldSet } from '../../kube/objects.ts'

/** Gives an item's step. A key that the item leaves out has been defaulted, and so matches any value. */
export type StepFinder = (item: unknown) => string | undefined

type Keys = Record<string, unknown>

/** Reads the steps once, so that a whole list is paired in linear time. */
export function stepFinder(fields: FieldSet): StepFinder {
  const byValue = new Map<unknown, string>()
  const byKeyNames = new Map<string, KeyedSteps>()
  for (const step of Object.keys(fields)) {
    if (step.startsWith('v:')) byValue.set(JSON.parse(step.slice(2)), step)
    if (!step.startsWith('k:')) continue
    const keys: Keys = JSON.parse(step.slice(2))
    const names = Object.keys(keys)
    const group = byKeyNames.get(names.join()) ?? new KeyedSteps(names)
    byKeyNames.set(names.join(), group)
    group.add(step, keys)
  }
  const groups = [...byKeyNames.values()]
  return (item) => (isRecord(item) ? groups.map((group) => group.find(item)).find(Boolean) : byValue.get(item))
}

/** The first item that each step stands for. */
export function itemsByStep(items: unknown, stepOf: StepFinder): Map<string, unknown> {
  return firstOfEach(Array.isArray(items) ? items.map((item) => [stepOf(item), item]) : [])
}

/** Steps whose keys have the same names, as all of one list usually have. */
class KeyedSteps {
  readonly #names: string[]
  readonly #steps: [step: string, keys: Keys][] = []
  /** One for each choice of keys that an item has stated. */
  readonly #indexes = new Map<string, Map<string, string>>()

  constructor(names: string[]) {
    this.#names = names
  }

  add(step: string, keys: Keys): void {
    this.#steps.push([step, keys])
  }

  find(item: Keys): string | undefined {
    const stated = this.#names.filter((name) => item[name] !== undefined)
    const valuesOf = (keys: Keys): string => JSON.stringify(stated.map((name) => keys[name]))
    const index =
      this.#indexes.get(stated.join()) ?? firstOfEach(this.#steps.map(([step, keys]) => [valuesOf(keys), step]))
    this.#indexes.set(stated.join(), index)
    return index.get(valuesOf(item))
  }
}

function firstOfEach<T>(entries: [string | undefined, T][]): Map<string, T> {
  const first = new Map<string, T>()
  for (const [key, value] of entries) if (key !== undefined && !first.has(key)) first.set(key, value)
  return first
}
