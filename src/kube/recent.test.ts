import { expect, it } from 'vitest'
import { Recent } from './recent.ts'

it('keeps what is asked for often, and forgets the rest', () => {
  const recent = new Recent(100)
  const made = []
  const get = (text) => recent.get(text, () => made.push(text))
  for (let index = 0; index < 100; index++) ['usual', `rare-${index}`].forEach(get)
  made.length = 0
  for (const text of ['usual', 'rare-99', 'rare-0']) get(text)
  expect(made).toEqual(['rare-0'])
})
