import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { decodeFile } from './text.ts'

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')
const ENCODINGS = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\uFEFF${text}`),
  utf16,
  (text) => utf16(text).swap16(),
]

it('reads any model in each encoding, zipped or not', () => {
  fc.assert(
    fc.property(
      fc.string({ unit: 'binary' }),
      fc.constantFrom(...ENCODINGS),
      fc.boolean(),
      (title, encode, isZipped) => {
        const text = JSON.stringify({ title })
        expect(decodeFile(isZipped ? gzipSync(encode(text)) : encode(text))).toBe(text)
      },
    ),
  )
})
