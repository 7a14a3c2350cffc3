import fc from 'fast-check'
import { expect, it } from 'vitest'
import { GRAFANA_LEDGER } from '../instance/ledger.ts'
import { formatEntry, Ledger, parseEntry } from './ledger.ts'

function ledgerOf(status) {
  const stored = { metadata: {}, status }
  const writes = []
  const self = {
    latest: () => stored,
    async amend(change) {
      const amendment = change(stored)
      if (amendment) writes.push(Object.assign(stored.status, amendment.status))
    },
  }
  return { stored, writes, ledger: new Ledger(self, GRAFANA_LEDGER) }
}

const adding = (name) => (entries) => [...entries, { namespace: 'ns', name, identity: `folder/${name}` }]

it('stores a burst of changes in two writes, and no change in none', async () => {
  const { stored, writes, ledger } = ledgerOf({ dashboards: ['ns/old/uid'] })
  await Promise.all(['a', 'b', 'c'].map((name) => ledger.change('dashboards', adding(name))))
  await ledger.change('dashboards', (entries) => [...entries])
  expect(stored.status.dashboards).toEqual(['ns/old/uid', 'ns/a/folder/a', 'ns/b/folder/b', 'ns/c/folder/c'])
  expect(ledger.entries('dashboards')[1].identity).toBe('folder/a')
  expect(writes).toHaveLength(2)
})

it('refuses the later of two changes that exclude each other, and stores the rest of their write', async () => {
  const { stored, ledger } = ledgerOf({})
  const claiming = (name) => (entries) => {
    if (entries.some(({ identity }) => identity === 'prize')) throw new Error('taken')
    return [...entries, { namespace: 'ns', name, identity: 'prize' }]
  }
  const edits = [adding('a'), claiming('b'), claiming('c'), adding('d')]
  const results = await Promise.allSettled(edits.map((edit) => ledger.change('folders', edit)))
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'rejected', 'fulfilled'])
  expect(stored.status.folders).toEqual(['ns/a/folder/a', 'ns/b/prize', 'ns/d/folder/d'])
})

it('reads back an entry, whatever its identity holds', () => {
  const name = fc.stringMatching(/^[a-z\d.-]+$/)
  fc.assert(
    fc.property(name, name, fc.string({ unit: fc.constantFrom(...'a/ .') }), (namespace, name, identity) => {
      expect(parseEntry(formatEntry({ namespace, name, identity }))).toEqual({ namespace, name, identity })
    }),
  )
})
