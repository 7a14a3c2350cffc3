import { expect, it } from 'vitest'
import { InvalidInput } from './problems.ts'

it('tells the first thousand of 3,000 mistakes, and counts the rest', () => {
  const findings = Array.from({ length: 3000 }, (_, index) => ({ path: ['args', index], message: 'must be text' }))
  const { problems, message } = new InvalidInput('InvalidSpec', findings)
  expect(problems).toHaveLength(1001)
  expect(problems.at(-1)).toEqual({ severity: 'stalled', reason: 'InvalidSpec', message: 'and 2000 more' })
  expect(message).toMatch(/^args\[0\]: must be text; .*args\[999\]: must be text; and 2000 more$/)
})
