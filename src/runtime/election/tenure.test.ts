import { expect, it, vi } from 'vitest'
import { aborted } from '../../kube/backoff.ts'
import { Tenure } from './tenure.ts'

it('starts a term only after the work of the one before has ended, and ends with its stop', async () => {
  const [tenure, stop, story] = [new Tenure(), new AbortController(), []]
  let finish
  const running = tenure.during(stop.signal, async (term) => {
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
  tenure.set(true)
  await vi.waitFor(() => expect(story).toEqual(['began']))
  tenure.set(false)
  tenure.set(true)
  await letFinish()
  await vi.waitFor(() => expect(story).toEqual(['began', 'ended', 'began']))
  stop.abort()
  await Promise.all([letFinish(), running])
  expect(story).toHaveLength(4)
})
