import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { NOW, reconcileLoki, refusal, STORAGE } from '../../../../../test/support/render-loki.ts'
import { reduceSchemas, schemaProblems } from './schemas.ts'

/** From text such as `v12@2023-01-01 v13@2024-05-01`. */
const list = (text) =>
  [...text.matchAll(/(\w+)@(\S+)/g)].map(([, version, effectiveDate]) => ({ version, effectiveDate }))
const spec = (text) => ({ storage: { ...STORAGE, schemas: list(text) } })
const after = (history, now) => ({ status: { storage: { schemas: list(history) } }, now })

// Today is 2026-03-10.
it.each([
  ['', 'v11@2021-01-01 v13@2024-05-01'],
  ['v12@2023-01-01', 'v12@2023-01-01 v13@2026-03-11'],
  ['v12@2023-01-01 v13@2026-04-01', 'v12@2023-01-01'],
  ['v12@2023-01-01 v13@2026-04-01', 'v13@2026-05-01 v12@2023-01-01'],
  ['v12@2023-01-01', 'v12@2023-01-01 v12@2024-01-01'],
])('after [%s] accepts [%s]', async (history, wanted) => {
  expect(await refusal(spec(wanted), after(history))).toBe('accepted')
})

it.each([
  ['', 'v13@2026-04-01', 'schemas: needs an entry that is in effect'],
  ['', 'v13@2024-02-30', 'schemas[0]: 2024-02-30 is not a day'],
  ['', 'v13@2024-13-01', 'schemas[0]: 2024-13-01 is not a day'],
  ['', 'v12@2024-01-01 v13@2024-01-01', 'schemas[1]: 2024-01-01 appears twice'],
  ['v12@2023-01-01', 'v13@2023-01-01', 'schemas: must keep v12 from 2023-01-01'],
  ['v12@2023-01-01', 'v12@2023-01-02', 'schemas: must keep v12 from 2023-01-01'],
  ['v12@2023-01-01 v13@2024-05-01', 'v13@2024-05-01', 'schemas: must keep v12 from 2023-01-01'],
  ['v12@2023-01-01', 'v12@2023-01-01 v13@2026-03-10', 'schemas[1]: v13 from 2026-03-10 would apply'],
])('after [%s] refuses [%s]', async (history, wanted, message) => {
  expect(await refusal(spec(wanted), after(history))).toContain(`InvalidObjectStorageSchema spec.storage.${message}`)
})

it.each([
  ['2026-03-10T22:00:00Z', /^accepted/],
  ['2026-03-10T22:00:01Z', /needs 2026-03-12 or later/],
])('fixes tomorrow two hours ahead: at %s', async (time, outcome) => {
  expect(await refusal(spec('v12@2023-01-01 v13@2026-03-11'), after('v12@2023-01-01', new Date(time)))).toMatch(outcome)
})

it('finds the history in the live config when the status has lost it', async () => {
  const { children: live } = await reconcileLoki(spec('v12@2023-01-01'))
  expect(await refusal(spec('v13@2023-01-01'), { live })).toMatch(/^InvalidObjectStorageSchema .*must keep v12/)
  expect(await refusal(spec('v12@2023-01-01'), { live })).toBe('accepted')
})

it('sorts and reduces the list, for the status and the config', async () => {
  const { recorded, config } = await reconcileLoki(spec('v13@2024-05-01 v12@2023-06-01 v12@2023-01-01'))
  const common = { object_store: 's3', index: { prefix: 'index_', period: '24h' } }
  expect(recorded.storage.schemas).toEqual(list('v12@2023-01-01 v13@2024-05-01'))
  expect(config().schema_config.configs).toEqual([
    { from: '2023-01-01', schema: 'v12', store: 'boltdb-shipper', ...common },
    { from: '2024-05-01', schema: 'v13', store: 'tsdb', ...common },
  ])
  expect(Object.keys(config().storage_config)).toEqual(expect.arrayContaining(['boltdb_shipper', 'tsdb_shipper']))
})

it('defaults to v11 from 2020-10-11', async () => {
  const { recorded, config } = await reconcileLoki({ storage: { secret: STORAGE.secret } })
  expect(recorded.storage.schemas).toEqual(list('v11@2020-10-11'))
  expect(config().storage_config.tsdb_shipper).toBeUndefined()
})

it('is reconciled on the day that v13 takes effect, and only then allows structured metadata', async () => {
  const upgrade = spec('v12@2023-01-01 v13@2026-04-01')
  const before = await reconcileLoki(upgrade)
  expect(before.wakeAt).toEqual(new Date('2026-04-01T00:00:00Z'))
  const onTheDay = await reconcileLoki(upgrade, { now: before.wakeAt, status: before.recorded })
  expect(onTheDay.wakeAt).toBeUndefined()
  expect([before, onTheDay].map(({ config }) => config().limits_config.allow_structured_metadata)).toEqual([
    false,
    true,
  ])
})

describe('for any lists', () => {
  const HOUR = 3_600_000
  const day = (offset) => new Date(NOW.getTime() + offset * 24 * HOUR).toISOString().slice(0, 10)
  const entry = fc.record({
    version: fc.constantFrom('v11', 'v12', 'v13'),
    effectiveDate: fc.integer({ min: -2, max: 3 }).map(day),
  })
  const schemas = fc.uniqueArray(entry, { minLength: 1, maxLength: 4, selector: (each) => each.effectiveDate })
  const accepted = schemas.filter((entries) => entries.some(({ effectiveDate }) => effectiveDate <= day(0)))
  const later = fc.nat(96).map((hours) => new Date(NOW.getTime() + hours * HOUR))
  const versionOn = (entries, date) =>
    entries
      .filter(({ effectiveDate }) => effectiveDate <= date)
      .sort((a, b) => b.effectiveDate.localeCompare(a.effectiveDate))[0]?.version

  it('one that was accepted stays accepted as time passes', () => {
    fc.assert(
      fc.property(accepted, later, (entries, now) => {
        expect(schemaProblems(entries, [], NOW)).toEqual([])
        expect(schemaProblems(entries, reduceSchemas(entries), now)).toEqual([])
      }),
    )
  })

  it('an edit is accepted exactly when every day before the cutoff keeps its version', () => {
    fc.assert(
      fc.property(accepted, schemas, later, fc.integer({ min: -3, max: 3 }), (history, other, now, split) => {
        const edit = [
          ...history.filter(({ effectiveDate }) => effectiveDate <= day(split)),
          ...other.filter(({ effectiveDate }) => effectiveDate > day(split)),
        ]
        const fixed = [-2, -1, 0, 1, 2, 3].map(day).filter((date) => Date.parse(date) < now.getTime() + 2 * HOUR)
        const harmless = fixed.every((date) => versionOn(edit, date) === versionOn(history, date))
        expect(schemaProblems(edit, reduceSchemas(history), now).length === 0).toBe(harmless)
      }),
    )
  })
})
