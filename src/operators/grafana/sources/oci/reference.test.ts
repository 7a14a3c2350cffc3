import fc from 'fast-check'
import { expect, it } from 'vitest'
import { InvalidInput } from '../../../../runtime/controller/problems.ts'
import { parseReference } from './reference.ts'

const parts = fc.record({
  host: fc.stringMatching(/^[a-w]{1,8}\.test(:[1-9]\d{3})?$/),
  repository: fc.stringMatching(/^[a-z\d]{1,6}([._/-][a-z\d]{1,6}){0,4}$/),
  tag: fc.stringMatching(/^\w[\w.-]{0,20}$/),
  digest: fc.option(fc.stringMatching(/^sha256:[\da-f]{64}$/), { nil: undefined }),
})
const written = ({ host, repository, tag, digest }) => `${host}/${repository}:${tag}${digest ? `@${digest}` : ''}`

it('gives back the parts of any reference, and a digest before a tag', () => {
  fc.assert(
    fc.property(parts, (given) => {
      const { host, repository, tag, digest } = given
      const { origin, ...rest } = parseReference(written(given))
      expect([origin.host, rest]).toEqual([host, { repository, version: digest ?? tag, pinned: Boolean(digest) }])
    }),
  )
})

it('refuses a damaged reference, or reads one that stays in its place in a URL', () => {
  const insertion = fc.string({ unit: fc.constantFrom(...'/.:@?#%\\ a'), maxLength: 4 })
  fc.assert(
    fc.property(parts.map(written), fc.nat(30), insertion, (text, at, inserted) => {
      let reference
      try {
        reference = parseReference(text.slice(0, at) + inserted + text.slice(at))
      } catch (error) {
        return void expect(error).toBeInstanceOf(InvalidInput)
      }
      const path = `/v2/${reference.repository}/manifests/${reference.version}`
      expect(new URL(path, reference.origin)).toMatchObject({ pathname: path, username: '', search: '', hash: '' })
    }),
  )
})
