import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { analyzeQuery } from './query.ts'

const CART = '{shop="cart"}'
const RATE = `rate(${CART}[2m])`
const problemOf = (query: string): string | undefined => analyzeQuery(query, 'MetricExpr').problem
const staged = (stages: string): string => `rate(${CART} ${stages} [2m])`

const VALID = [
  `sum by (till) (${RATE}) / on (till) group_left (town) sum(${RATE}) without () > bool 0.25`,
  `${RATE} or vector(0)`,
  `2 * ${RATE} unless ${RATE} - -1e3`,
  `Max By (count, rate, ip) (Bytes_Rate(${CART}[1h30m]))`,
  `sort_desc(topk(4, ${RATE}) by (till))`,
  `approx_topk(4, ${RATE})`,
  `label_replace(${RATE}, "town", "$1", "till", "(?P<town>.+)-[0-9]{2}")`,
  `avg_over_time(${CART} | logfmt | unwrap price [2m] offset 1w) by (till)`,
  `quantile_over_time(.9, ${CART}[2m] | json | unwrap duration(duration) | __error__="")`,
  `sum_over_time((${CART} | json | unwrap bytes)[2m])`,
  `absent_over_time({shop!=""}[1d])`,
  `rate({shop!~".*", till=~".*"}[2m])`,
  `${RATE} # a remark\n > /* another */ 3 // and a third`,
  staged('|= "paid" or `C:\\` or ip("10.0.0.0/8") !> "<_> void" !~ "(?i)\\\\d+"'),
  staged('| logfmt --strict --keep-empty till, sum="total" | drop town, till=~"x." | keep sum | decolorize | unpack'),
  staged('| json | (wait > 1.5s or size >= 2MiB), price != -3 vector="v" and größe < 1k | peer != ip("::1")'),
  staged('| pattern "<till> <_>" | regexp `(?P<n>\\d)` | label_format a=n, b="{{.n}}" | line_format "{{.a}}"'),
]

describe('a metric query', () => {
  test.each(VALID)('may be %s', (query) => {
    expect(problemOf(query)).toBeUndefined()
  })

  test.each([
    ['', 'it ends too soon'],
    [`sum(${RATE}`, 'it ends too soon'],
    [`${RATE} /* open`, 'check it from "/* open"'],
    [`ceil(${RATE})`, 'check it from "ceil('],
    [`rate(${CART}[1.5m])`, 'check it from "[1.5m])"'],
    [`rate(${CART}[$__auto])`, 'check it from "[$__auto])"'],
    [`rate(${CART}[2m] offset 7)`, 'check it from "7)"'],
    [`sum by (pattern) (${RATE})`, 'check it from "pattern)'],
    [`rate(${CART} |= "a" [2m] |= "b")`, 'check it from "|= "b")"'],
    [`rate((${CART})[2m] | json)`, 'outside the parentheses'],
    [staged('| unwrap price | json'), 'check it from "json'],
    [`${CART} |= "paid"`, 'not a log query'],
    [`${RATE} > ${CART}`, 'not a log query'],
    [`${RATE} or 0`, 'vector(0)'],
    [`(1 + 2) and ${RATE}`, 'vector(0)'],
    [`topk(${RATE})`, 'whole number above 0'],
    [`bottomk(0, ${RATE})`, 'whole number above 0'],
    [`sort by (till) (${RATE})`, 'takes no by'],
    [`approx_topk(4, ${RATE}) by (till)`, 'takes no by'],
    [`${RATE} by (till)`, 'Put it inside sum'],
    [`bytes_rate(${CART} | unwrap price [2m])`, 'cannot follow unwrap'],
    [`max_over_time(${CART}[2m])`, 'needs "| unwrap LABEL"'],
    [`quantile_over_time(${CART} | unwrap price [2m])`, 'takes a number first'],
    ['rate({shop!="cart", till=~"a*|b"}[2m])', 'absent label'],
    ['rate({}[2m])', 'absent label'],
    [staged('|~ "\\d+"'), 'has \\d between double quotes'],
    [staged('| till=~"*a"'), 'nothing for * to repeat'],
    [staged('|~ "[z-a]"'), 'does not ascend'],
    [staged('!~ "a" or "a{2,1}"'), 'wrong order'],
    ['rate({shop=~`\\p{Foo}`}[2m])', 'uses \\p{Foo}'],
    [staged('| regexp "(?P<a>.)(?P<a>.)"'), 'names a twice'],
    [staged('| pattern "<_> a"'), 'needs a capture'],
    [staged('| pattern "<a> <a>"'), 'names <a> twice'],
    [staged('| pattern "<a><b>"'), 'nothing between'],
    [staged('|> "<a> b"'), 'only <_>'],
    [staged('| line_format "{{ .a + 1 }}"'), 'in line_format, at line 1, column 7'],
    [staged('| label_format a="{{ humanize .b }}"'), 'uses humanize'],
    [staged('| label_format a=b, a=c'), 'names a twice'],
    [staged('| json a="b-c"'), 'cannot follow the path'],
    [staged('| logfmt a="b.c"'), 'cannot look for the key'],
    [staged('| logfmt a="b c"'), 'cannot look for the key'],
    [staged('| logfmt --strict--keep-empty'), 'check it from "--strict'],
    [staged('| a=~"\\xff+"'), 'no UTF-8'],
    [staged('| regexp `(?P<a>\\p{Old_Italic})`'), 'uses \\p{Old_Italic}'],
    [staged('|= ip("10.0.0.0/33")'), 'ip() takes'],
    [staged('| peer = ip("10.0.0.9-10.0.0.1")'), 'ip() takes'],
    [staged('|~ ip("::1")'), 'only after'],
    [`rate(${CART}[300y])`, 'check it from "[300y]'],
    [`${RATE} > 1e999`, 'check it from "1e999'],
    [staged('| a > 3errors="b"'), 'check it from "3e'],
    [staged('| size > 0B'), 'check it from "0B'],
    [staged('| size > 1PB'), 'check it from "1PB'],
    [staged('| wait > 08m'), 'check it from "08m'],
    [`${RATE} > -0`, 'check it from "-0'],
    [`${RATE} > 09`, 'check it from "09'],
    [staged('| regexp "(a)"'), 'named group'],
    [staged('| pattern "a"'), 'needs a capture'],
    [`label_replace(${RATE}, "a", "$1", "b", "(")`, 'lacks a )'],
  ])('may not be %s', (query, problem) => {
    expect(problemOf(query)).toContain(problem)
  })

  test('has limits on its length and its depth', () => {
    expect(problemOf('1'.padEnd(131_071))).toBeUndefined()
    expect(problemOf('1'.padEnd(131_072))).toContain('longer than')
    expect(problemOf('('.repeat(100_000))).toContain('nests more than')
    expect(problemOf(Array(1000).fill(RATE).join('+'))).toBeUndefined()
  })

  test('yields the matchers of every selector as Loki reads them, and none from comments, strings or filters', () => {
    const query = 'rate({a="\\x41\\n\\"", b=~`\\d`} |= `{c="d"}` | e="f" [2m]) # {g="h"}\n / rate({i!=""}[2m])'
    expect(analyzeQuery(query, 'MetricExpr').selectors).toEqual([
      [
        { label: 'a', operator: '=', value: 'A\n"' },
        { label: 'b', operator: '=~', value: '\\d' },
      ],
      [{ label: 'i', operator: '!=', value: '' }],
    ])
  })
})

test.each([
  [` ${CART}\n`, undefined],
  [`${CART} |= "paid"`, expect.stringContaining('selector alone')],
  [RATE, expect.stringContaining('selector alone')],
  ['{shop=~".*"}', expect.stringContaining('absent label')],
  ['{shop=~"(cart"}', expect.stringContaining('lacks a )')],
])('the lone selector %j', (selector, problem) => {
  expect(analyzeQuery(selector, 'LogExpr').problem).toEqual(problem)
})

test('no text makes it throw', () => {
  const damaged = fc
    .tuple(fc.constantFrom(...VALID), fc.nat(120), fc.nat(8), fc.string({ maxLength: 4 }))
    .map(([query, at, cut, inserted]) => query.slice(0, at) + inserted + query.slice(at + cut))
  const kinds = fc.constantFrom('MetricExpr', 'LogExpr')
  fc.assert(
    fc.property(fc.oneof(damaged, fc.string({ unit: 'binary' })), kinds, (text, kind) => {
      const { problem, selectors } = analyzeQuery(text, kind)
      expect(problem ? selectors : selectors.filter((matchers) => matchers.length === 0)).toEqual([])
    }),
    { numRuns: 300 },
  )
})

test('any metric query that the grammar builds is accepted, with each of its selectors found', () => {
  const one = (...choices) => fc.constantFrom(...choices)
  const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''))
  const text = fc.string().map((value) => JSON.stringify(`text ${value.replaceAll('shop', '')}`))
  const stage = fc.oneof(
    joined(one(' |= ', ' != ', ' | till = '), text),
    one(' | json', ' | logfmt --strict', ' | took > 1.5s', ' | size <= 20KB or n == 3', ' | drop till', ' # note\n'),
  )
  const stages = fc.array(stage, { maxLength: 3 }).map((all) => all.join(''))
  const range = joined(one('rate(', 'bytes_over_time('), one(CART), stages, one(' [2m])', '[1h30m] offset 5m)'))
  const { metric } = fc.letrec((tie) => ({
    metric: fc.oneof(
      { maxDepth: 3 },
      range,
      joined(one('(', 'sum(', 'max by (till) (', 'topk(3, '), tie('metric'), one(')')),
      joined(tie('metric'), one(' + ', ' / on (till) ', ' > bool ', ' unless ', ' ^ '), tie('metric')),
    ),
  }))
  fc.assert(
    fc.property(metric, (query) => {
      const { problem, selectors } = analyzeQuery(query, 'MetricExpr')
      expect([problem, selectors.length]).toEqual([undefined, query.split(CART).length - 1])
    }),
  )
})
