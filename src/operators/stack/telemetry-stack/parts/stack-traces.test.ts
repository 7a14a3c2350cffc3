import { expect, it } from 'vitest'
import { JOIN_STACK_TRACES } from './stack-traces.ts'

const [, pattern] = /matches (".*")\)$/.exec(JOIN_STACK_TRACES[0].is_first_entry)
const CONTINUES = RegExp(JSON.parse(pattern).split('$$').join('$'))

it.each([
  ['\tat a.B.c(B.java:1)', true],
  ['    at Object.<anonymous> (/app/a.js:1:7)', true],
  ['Caused by: java.io.IOException', true],
  ['goroutine 1 [running]:', true],
  ['net/http.(*conn).serve(0xc000, {0x1, 0x2})', true],
  ['created by main.main in goroutine 1', true],
  ['TypeError: jam', false],
  ['{"level":"info"}', false],
  ['GET /a.html (200)', false],
])('takes %j for part of the line before it: %s', (line, continues) => {
  expect(CONTINUES.test(line)).toBe(continues)
})
