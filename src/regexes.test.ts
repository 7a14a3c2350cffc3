import { readdirSync, readFileSync } from 'node:fs'
import { expect, it } from 'vitest'

/** Such as `/\/+$/`, which starts anew at each character of a run. A megabyte of that character takes many minutes. */
const RUN_AT_THE_END = /(?<!\\)[/|](?:\[[^\]\n]+\]|\\.|[\w -])[+*]\$\//

it('looks for a run at the end of a text only from where the run begins, as in /(?<!a)a+$/', () => {
  expect(
    ['/[\\r\\n]+$/', '/^a|\\/+$/', '/(?<!\\/)\\/+$/', '/^\\d+$/'].map((text) => RUN_AT_THE_END.test(text)),
  ).toEqual([true, true, false, false])
  const sources = readdirSync(import.meta.dirname, { recursive: true }).filter((file) => /(?<!\.test)\.ts$/.test(file))
  expect(sources.filter((file) => RUN_AT_THE_END.test(readFileSync(new URL(file, import.meta.url), 'utf8')))).toEqual(
    [],
  )
})
