import { type Dialect, templateProblem } from '../go/template.ts'

const RULER: Dialect = {
  functions: new Set([
    ...'query first label value strvalue args sortByLabel graphLink tableLink pathPrefix externalURL'.split(' '),
    ...'match reReplaceAll safeHtml title toUpper toLower stripPort stripDomain urlQueryEscape'.split(' '),
    ...'humanize humanize1024 humanizeDuration humanizePercentage humanizeTimestamp'.split(' '),
    ...'now toTime toDuration parseDuration'.split(' '),
  ]),
  // The ruler defines $externalURL when it fills a template in, but not when it checks one.
  variables: ['$labels', '$externalLabels', '$value'],
  advice: 'A label is $labels.NAME, and the result $value',
}

/** Why the ruler could not parse this label or annotation of an alert. */
export function alertTemplateProblem(alert: string, text: string): string | undefined {
  return templateProblem(text, `__alert_${alert}`, RULER)
}
