import { expect, it } from 'vitest'
import { exampleOf, isBuiltInKind } from './api-page.ts'
import { readEntries } from './declarations.ts'
import { currentFacts, recordedFacts } from './record.ts'

it.each(Object.entries(currentFacts()))('still keeps every promise in %s', (path, facts) => {
  const holds = new Set(facts)
  const recorded = recordedFacts(path)
  expect(recorded.length).toBeGreaterThan(100)
  expect(
    recorded.filter((fact) => !holds.has(fact)),
    'users may depend on these. Remove a line by hand only if what replaces it accepts all that it did',
  ).toEqual([])
})

it('finds a comment on every export, and an example on each that is not a type', () => {
  const exports = readEntries().flatMap((entry) => entry.exports.filter((one) => !isBuiltInKind(one)))
  const bare = exports.filter((one) => !one.doc.split('@')[0].trim() || !(one.isType || exampleOf(one)))
  expect(exports.map(({ name }) => name)).toEqual(expect.arrayContaining(['defineKind', 'make', 'startSandbox']))
  expect(bare.map(({ name }) => name)).toEqual([])
})
