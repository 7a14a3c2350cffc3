import { expect, it, vi } from 'vitest'
import { aborted } from '../../kube/backoff.ts'
import { LeaderTerms } from './leader-terms.ts'

it('starts a term only after the work of the one before has ended, and ends with its stop', async () => {
  const [terms, stop, story] = [new LeaderTerms(), new AbortController(), []]
  let finish
  const running = terms.during(stop.signal, async (term) => {
    story.push('began')
    await aborted(term)
    await new Promise((resolve) => {
      finish = resolve
    })
    story.push('ended')
  })
  const letFinish = async () => {
    await vi.waitFor(() => finish())
    finish = undefined
  }
  terms.set(true)
  await vi.waitFor(() => expect(story).toEqual(['began']))
  terms.set(false)
  terms.set(true)
  await letFinish()
  await vi.waitFor(() => expect(story).toEqual(['began', 'ended', 'began']))
  stop.abort()
  await Promise.all([letFinish(), running])
  expect(story).toHaveLength(4)
})
