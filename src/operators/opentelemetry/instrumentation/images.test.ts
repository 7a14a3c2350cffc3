import fc from 'fast-check'
import { parseImage } from 'keelson/kube'
import { expect, it } from 'vitest'

const maybe = (pattern) => fc.option(fc.stringMatching(pattern), { nil: undefined })

it("gives back the parts of any image, and never takes a registry's port for a tag", () => {
  const repository = fc.stringMatching(/^([a-z.]{1,8}(:\d{1,5})?\/)?[a-z]{1,6}(\/[a-z]{1,6}){0,2}$/)
  fc.assert(
    fc.property(repository, maybe(/^\w[\w.-]{0,9}$/), maybe(/^sha256:[\da-f]{64}$/), (repository, tag, digest) => {
      const image = repository + (tag ? `:${tag}` : '') + (digest ? `@${digest}` : '')
      expect(parseImage(image)).toEqual({ repository, tag, digest })
    }),
  )
})
