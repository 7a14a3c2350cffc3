import { createHmac } from 'node:crypto'
import { expect, it } from 'vitest'
import { canonicalJson } from '../../kube/json.ts'
import { ClusterRole, ClusterRoleBinding, make } from '../../kube/kinds.ts'
import { withoutGrants } from './approval.ts'
import { APPROVAL_ANNOTATION, GrantChecker } from './grants.ts'

const KEY = Buffer.from('key')
const rule = (resources, more) => ({ apiGroups: [''], resources, verbs: ['list'], ...more })
const grants = (...rules) => [{ serviceAccount: 'app', rules }]
const resource = (annotations) => ({
  apiVersion: 'example.com/v1',
  kind: 'Greeting',
  metadata: { namespace: 'shop', name: 'hi', annotations },
})

function granting(rules, subject = {}) {
  const subjects = [{ kind: 'ServiceAccount', name: 'app', namespace: 'shop', ...subject }]
  return [
    make(ClusterRole, { name: 'app' }, { rules }),
    make(ClusterRoleBinding, { name: 'app' }, { roleRef: { kind: 'ClusterRole', name: 'app' }, subjects }),
  ]
}

// The ServiceAccount has every permission from elsewhere, so only the approval is in question.
const checker = new GrantChecker({
  client: { create: async () => ({ status: { allowed: true } }) },
  signingKey: () => KEY,
})
const mayGrant = (stored, wanted, existing) =>
  checker.mayGrant(stored, wanted, async () => existing, new AbortController().signal)

it('keeps a grant that the last release has signed, and does not make it anew (R15)', async () => {
  const rules = [rule(['secrets'])]
  const signed = (signature) => resource({ [APPROVAL_ANNOTATION]: signature })
  const text = canonicalJson(['Greeting.example.com/shop/hi', grants(...rules)])
  const earlier = signed(createHmac('sha256', KEY).update(text).digest('base64url'))
  expect(await mayGrant(earlier, grants(...rules), granting(rules))).toBe(true)
  expect(await mayGrant(earlier, grants(...rules), [])).toBe(false)
  expect(await mayGrant(signed(checker.signature(resource(), grants(...rules))), grants(...rules), [])).toBe(true)
})

it("accepts the last release's signature of a whole spec", () => {
  const text = canonicalJson(['Greeting.example.com/shop/hi', { to: 'all' }])
  expect(checker.signature(resource(), { to: 'all' })).toBe(createHmac('sha256', KEY).update(text).digest('base64url'))
})

it.each([
  ["another namespace's ServiceAccount", granting([rule(['secrets'])], { namespace: 'bank' })],
  ['a user of its name', granting([rule(['secrets'])], { kind: 'User' })],
  ['one object by name', granting([rule(['secrets'], { resourceNames: ['one'] })])],
])('does not take a grant for %s as made already', async (_, existing) => {
  expect(await mayGrant(resource(), grants(rule(['secrets'])), existing)).toBe(false)
})

it('revokes what is no longer wanted while something else is withheld', () => {
  const wanted = [rule(['pods', 'nodes'])]
  const applied = (live, subject) => {
    const children = granting(wanted, subject).map((object) => ({ object }))
    return withoutGrants({ children, kept: [] }, { approved: [], withheld: grants(...wanted) }, live).children.map(
      ({ object }) => object,
    )
  }
  const live = granting([rule(['pods', 'secrets'])])
  expect(applied(live)).toEqual(granting([rule(['pods'])]))
  expect(applied(applied(live))).toEqual(applied(live))
  expect(applied(live, { name: 'other' })).toEqual([])
  expect(applied([])).toEqual([])
})
