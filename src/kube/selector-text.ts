import type { LabelSelector } from './selectors.ts'

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number]

const NAME = '[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?'
const KEY = `(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}`
const VALUE = new RegExp(`^(?:${NAME})?$`)
const EXISTENCE = new RegExp(`^(!?) ?(${KEY})$`)
const EQUALITY = new RegExp(`^(${KEY}) ?(==?|!=)(.*)$`)
const MEMBERSHIP = new RegExp(`^(${KEY}) (in|notin) ?\\((.*)\\)$`)

/** Reads a selector as `kubectl --selector` takes it, but for `<` and `>`, which a LabelSelector cannot contain. */
export function parseSelector(text: string): LabelSelector {
  const parts = text.replace(/\s+/g, ' ').split(/,(?![^()]*\))/)
  return { matchExpressions: parts.map((part) => requirement(part.trim())) }
}

function requirement(text: string): Requirement {
  const [, absent, lone] = EXISTENCE.exec(text) ?? []
  if (lone) return { key: lone, operator: absent ? 'DoesNotExist' : 'Exists' }
  const [, key, relation = '', given = ''] = EQUALITY.exec(text) ?? MEMBERSHIP.exec(text) ?? []
  const values = given.split(',').map((value) => value.trim())
  if (!key || !values.every((value) => VALUE.test(value)))
    throw new Error(`"${text}" is none of KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY and !KEY`)
  return { key, operator: ['!=', 'notin'].includes(relation) ? 'NotIn' : 'In', values }
}
