import fc from 'fast-check'
import { expect, it } from 'vitest'
import { alertTemplateProblem } from './templates.ts'

const templateProblem = (text) => alertTemplateProblem('Jam', text)

it.each([
  'no template, and a lone }} or $x',
  '{{ $labels.app }} is at {{ $value | humanizePercentage }}',
  '{{- printf "%.1f }} $x \\" nope" .Value -}}',
  '{{ range $name, $text := $labels }}{{ $name }}={{ $text }}{{ else }}none{{ end }}',
  '{{ if gt $value 1e3 }}a{{ else if eq $value 0x1F }}b{{ end }}',
  "{{/* it's {{ $nope }} */}}{{ with query `up{a='b'}` }}{{ (first .).Value }}{{ end }}",
  '{{ range $labels }}{{ if . }}{{ break }}{{ end }}{{ end }}',
  '{{ with $a := 1 }}{{ $a }}{{ else with $b := $a }}{{ $b }}{{ end }}',
  '{{ define "a" }} {{ end }}{{ define "a" }}{{ $ }}{{ end }}{{ template "a" $value }}',
  "{{ print 'a' '\\n' 1+2i 0x1p-2 1_000 0o17 -.5 18446744073709551615 nil }}",
  '{{ if(1) }}{{ $value | }}{{ end }}',
  '{{ $größe := len $.Labels }}{{ $größe }}',
])('accepts %s', (text) => {
  expect(templateProblem(text)).toBeUndefined()
})

it.each([
  ['{{ $label.app }}', 'uses $label'],
  ['{{ $externalURL }}', 'uses $externalURL'],
  ['{{ labels.app }}', 'uses labels'],
  ['{{ $value | humanise }}', 'uses humanise'],
  ['{{ $value } and {{ $value }}', 'not closed'],
  ['{{ printf "a }}', 'not closed'],
  ['{{ if $value }}a', 'lacks an {{ end }}'],
  ['a{{ end }}', 'too many'],
  ['{{ $value * 100 }}', 'at line 1, column 11, the template cannot be read from "* 100 }}". Templates have no arith'],
  ['a\n{{ if $value > 10 }}x{{ end }}', 'at line 2, column 14, the template cannot be read from "> 10'],
  ['{{ $labels["app"] }}', 'index $labels "app"'],
  ['{{ $labels.app-name }}', 'from "-name'],
  ['{{ $value - 1 }}', 'no arithmetic'],
  ["{{ printf '%d' 1 }}", 'double quotes'],
  ['{{ match "\\d" "1" }}', 'has \\d between double quotes'],
  ['{{ humanize($value) }}', 'from "($value)'],
  ['{{ (len . }}', '( that is not closed'],
  ['{{ }}', 'lacks a value'],
  ['{{ if }}{{ end }}', 'lacks a value'],
  ['{{ $value | 1 }}', 'no function'],
  ['{{ /* a */ }}', 'from "/* a'],
  ['{{/* a */ }}', 'comment'],
  ['{{ 08 }}', 'from "08'],
  ['{{ 18446744073709551616 }}', 'cannot be read'],
  ['{{ 1e999 }}', 'cannot be read'],
  ['{{ if 1 }}{{ $a := 1 }}{{ end }}{{ $a }}', 'uses $a'],
  ['{{ define "a" }}{{ $value }}{{ end }}', 'uses $value'],
  ['{{ if 1 }}{{ define "a" }}{{ end }}{{ end }}', 'inside another block'],
  ['{{ define "a" }}1{{ end }}{{ block `a` . }}2{{ end }}', 'defines "a" twice'],
  ['{{ define "__alert_Jam" }}1{{ end }}', 'twice'],
  ['{{ if 1 }}{{ else }}{{ else }}{{ end }}', 'belongs to no if'],
  ['{{ range . }}{{ else if 1 }}{{ end }}', 'from "if 1'],
  ['{{ range . }}{{ else }}{{ break }}{{ end }}', 'outside any range'],
  ['{{ with $a, $b := . }}{{ end }}', 'uses $a'],
  ['{{ .\ua7cb }}', 'cannot be read'],
])('refuses %s', (text, problem) => {
  expect(templateProblem(text)).toContain(problem)
})

it('accepts any text inside a quoted string', () => {
  fc.assert(fc.property(fc.string(), (text) => templateProblem(`{{ ${JSON.stringify(text)} }}`) === undefined))
})

it('accepts any nesting of blocks, and misses no end that is lacking or too many', () => {
  const { template } = fc.letrec((tie) => ({
    template: fc.array(tie('part'), { maxLength: 3 }).map((parts) => parts.join('')),
    part: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('end ', '}} ', '{{ $value | humanize }}', '{{/* if }} */}}', '{{ "{{ end }}" }}', '{{ .end }}'),
      fc
        .tuple(fc.constantFrom('if $value', 'range $k, $v := $labels', 'with $labels.end'), tie('template'))
        .map(([head, body]) => `{{- ${head} }}${body}{{ end -}}`),
    ),
  }))
  fc.assert(
    fc.property(template, (text) => {
      expect([text, `{{ if true }}${text}`, `${text}{{ end }}`].map(templateProblem)).toEqual([
        undefined,
        expect.stringContaining('column 4, the template lacks an {{ end }}'),
        expect.stringContaining('has an {{ end }} too many'),
      ])
    }),
  )
})

it('has a limit on parentheses, and reads any other shape that fits in a resource', () => {
  expect(templateProblem(`{{ ${'('.repeat(100_000)} }}`)).toContain('nests more than 500')
  expect(templateProblem('{{if $a:=1}}'.repeat(20_000) + '{{end}}'.repeat(20_000))).toBeUndefined()
  expect(templateProblem(`{{ "${'\\n'.repeat(50_000)}" ${'9'.repeat(500_000)} }}`)).toContain('cannot be read')
})

it('names a place inside the text for whatever it refuses, and never throws', () => {
  const pieces = '{{ }} {{- -}} /* */ ( ) | , := . $a $value if else end range define len "a" ` \' \\ 0x 1 -'.split(' ')
  const soup = fc.array(fc.constantFrom(...pieces, ' ', '\n')).map((all) => `{{${all.join('')}}}`)
  fc.assert(
    fc.property(soup, (text) => {
      const [, line = 1, column = 1] =
        templateProblem(text)
          ?.match(/^at line (\d+), column (\d+), /)
          .map(Number) ?? []
      expect(text.split('\n')[line - 1].length).toBeGreaterThanOrEqual(column)
    }),
    { numRuns: 300 },
  )
})
