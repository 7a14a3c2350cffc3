import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { appliedLocally } from '../../inspect/preview/local-apply.ts'
import { takeOverConflicts } from './conflicts.ts'
import { ownsEveryField } from './field-ownership.ts'
import { stepFinder } from './list-steps.ts'

const keyed = (keys) => `k:${JSON.stringify(keys)}`
const fieldsOf = (steps, below = {}) => Object.fromEntries(steps.map((step) => [step, below]))

it('finds the first step that agrees with every key that an item states', () => {
  const port = { port: fc.constantFrom(80, 81, '80'), protocol: fc.constantFrom('TCP', 'UDP') }
  const lists = [fc.array(fc.record(port)), fc.array(fc.record(port, { requiredKeys: [] }))]
  fc.assert(
    fc.property(...lists, (owned, items) => {
      const stepOf = stepFinder({ '.': {}, ...fieldsOf(owned.map(keyed)) })
      for (const item of items) {
        const first = owned.find((keys) => Object.keys(item).every((name) => item[name] === keys[name]))
        expect(stepOf({ ...item, name: 'web' })).toBe(first && keyed(first))
      }
    }),
  )
})

it('finds the step of a value in a set', () => {
  expect(['a', 1, '1', {}].map(stepFinder(fieldsOf(['v:"a"', 'v:1'])))).toEqual(['v:"a"', 'v:1', undefined, undefined])
})

describe('a long list', () => {
  const LENGTH = 500

  /** We own half of the ports. Another manager has the rest, and has given them the names of ours. */
  function service() {
    const counter = { reads: 0 }
    const ports = (first) =>
      Array.from({ length: LENGTH }, (_, index) => ({
        name: `p${index}`,
        get port() {
          counter.reads++
          return first + index
        },
      }))
    const entry = (manager, operation, first) => {
      const steps = Array.from({ length: LENGTH }, (_, index) => keyed({ port: first + index }))
      return {
        manager,
        operation,
        fieldsV1: { 'f:spec': { 'f:ports': fieldsOf(steps, fieldsOf(['f:name', 'f:port'])) } },
      }
    }
    const managedFields = [entry('keelson', 'Apply', 1000), entry('kubectl-edit', 'Update', 2000)]
    const live = { metadata: { name: 'a', managedFields }, spec: { ports: [...ports(2000), ...ports(1000)] } }
    return { counter, live, desired: { metadata: { name: 'a' }, spec: { ports: ports(1000) } } }
  }

  const refusal = { causes: Array.from({ length: LENGTH }, (_, index) => ({ field: `spec.ports[${index}].name` })) }
  const portCounts = (entries) =>
    entries.map(({ fieldsV1 }) => Object.keys(fieldsV1['f:spec']?.['f:ports'] ?? {}).length)

  it.for([
    ['found unchanged', ownsEveryField, true],
    ['merged for a preview', (live, desired) => appliedLocally(live, desired).spec.ports.length, 2 * LENGTH],
    ['taken over', (live, desired) => portCounts(takeOverConflicts(live, desired, refusal)), [2 * LENGTH, 0]],
  ])('is %s with a few looks at each item', ([, act, expected]) => {
    const { counter, live, desired } = service()
    expect(act(live, desired)).toEqual(expected)
    expect(counter.reads).toBeLessThan(30 * LENGTH)
  })
})
