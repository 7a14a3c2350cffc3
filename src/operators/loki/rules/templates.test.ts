import fc from 'fast-check'
import { expect, it } from 'vitest'
import { templateProblem } from './templates.ts'

it.each([
  'no template, and a lone }} or $x',
  '{{ $labels.app }} is at {{ $value | humanizePercentage }}',
  '{{- printf "%.1f }} $x \\" nope" .Value -}}',
  '{{ range $name, $text := $labels }}{{ $name }}={{ $text }}{{ else }}none{{ end }}',
  '{{ if gt $value 1e3 }}a{{ else if eq $value 0x1F }}b{{ end }}',
  "{{/* it's {{ $nope }} */}}{{ with query `up{a='b'}` }}{{ (first .).Value }}{{ end }}",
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
        'lacks an {{ end }}',
        'has an {{ end }} too many',
      ])
    }),
  )
})
