import { expect, it } from 'vitest'
import { Deployment, make } from '../../kube/kinds.ts'
import { HASH_ANNOTATION, withOwner } from '../apply/metadata.ts'
import { containersOf, keepingNewerImages } from './newer-images.ts'

const OWNER = { apiVersion: 'test/v1', kind: 'Owner', metadata: { name: 'o', namespace: 'n', uid: 'u' } }
const running = (image) =>
  make(Deployment, { name: 'app' }, { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } })
const imageOver = (live) => containersOf(keepingNewerImages(running('app:1.0.0'), live, OWNER))[0].image

it("keeps the previous operator's newer image, also after a release that was interrupted", () => {
  const interrupted = withOwner(running('app:2.0.0'), OWNER)
  delete interrupted.metadata.annotations[HASH_ANNOTATION]
  expect([imageOver(running('app:2.0.0')), imageOver(interrupted)]).toEqual(['app:2.0.0', 'app:2.0.0'])
})

it('does not keep a newer image that we have rendered ourselves', () => {
  expect(imageOver(withOwner(running('app:2.0.0'), OWNER))).toBe('app:1.0.0')
})
