/** A log that did not come from a pod has no namespace, so only the service has to be there. */
const STREAMS = '{service_name=~"$service", k8s_namespace_name=~"$namespace"}'
/**
 * Grafana has no format that makes a LogQL string of any text: `doublequote` leaves a backslash alone, and a raw string
 * ends at a backtick. So the text travels in percent-encoding, which only a template can undo.
 */
const CONTAINS =
  'label_format found_=`{{ contains (urldecode "${search:percentencode}") __line__ }}` | found_="true" | drop found_'
const LINES = `${STREAMS} | detected_level=~"$level" | ${CONTAINS}`
const ERRORS = `${LINES} | detected_level=~"error|critical|fatal"`

const LEVEL_COLOURS = {
  fatal: 'purple',
  critical: 'dark-red',
  error: 'red',
  warn: 'orange',
  info: 'green',
  debug: 'blue',
  trace: 'light-blue',
  unknown: 'gray',
}

type Place = [x: number, y: number, w: number, h: number]

export function logsDashboard(datasourceUid: string): object {
  const datasource = { type: 'loki', uid: datasourceUid }
  return {
    title: 'Logs',
    tags: ['keelson', 'logs'],
    schemaVersion: 39,
    time: { from: 'now-1h', to: 'now' },
    graphTooltip: 1,
    templating: { list: variables(datasource) },
    panels: panels().map((panel, index) => ({ id: index + 1, datasource, ...panel })),
  }
}

function variables(datasource: object): object[] {
  const several = { multi: true, includeAll: true, current: { text: 'All', value: '$__all' } }
  const valuesOf = (label: string, stream: string): object => ({
    ...several,
    type: 'query',
    datasource,
    query: { type: 1, label, stream, refId: label },
    // On each change of the time range, and in alphabetical order.
    refresh: 2,
    sort: 1,
  })
  const ofNamespace = '{service_name=~".+", k8s_namespace_name=~"$namespace"}'
  return [
    { name: 'namespace', label: 'Namespace', allValue: '.*', ...valuesOf('k8s_namespace_name', '') },
    { name: 'service', label: 'Service', allValue: '.+', ...valuesOf('service_name', ofNamespace) },
    {
      name: 'level',
      label: 'Level',
      allValue: '.*',
      ...several,
      type: 'custom',
      query: Object.keys(LEVEL_COLOURS).join(),
    },
    { name: 'search', label: 'Contains', type: 'textbox', query: '' },
  ]
}

function panels(): object[] {
  const colours = Object.entries(LEVEL_COLOURS).map(([level, fixedColor]) => ({
    matcher: { id: 'byName', options: level },
    properties: [{ id: 'color', value: { mode: 'fixed', fixedColor } }],
  }))
  return [
    total('Lines', [0, 0, 6, 4], `sum(count_over_time(${LINES} [$__range]))`, 'short'),
    total('Errors', [6, 0, 6, 4], `sum(count_over_time(${ERRORS} [$__range]))`, 'short'),
    total('Volume', [12, 0, 6, 4], `sum(bytes_over_time(${LINES} [$__range]))`, 'bytes'),
    total('Services', [18, 0, 6, 4], `count(sum by (service_name) (count_over_time(${LINES} [$__range])))`, 'short'),
    bars('Lines by level', [0, 4, 8, 8], 'detected_level', LINES, colours),
    bars('Busiest services', [8, 4, 8, 8], 'service_name', LINES),
    bars('Errors by service', [16, 4, 8, 8], 'service_name', ERRORS),
    {
      ...panel('logs', 'Newest lines', [0, 12, 24, 18], { expr: LINES, queryType: 'range' }),
      options: { showTime: true, wrapLogMessage: true, enableLogDetails: true, sortOrder: 'Descending' },
    },
  ]
}

function panel(type: string, title: string, [x, y, w, h]: Place, target: object): object {
  return { type, title, gridPos: { x, y, w, h }, targets: [{ refId: 'A', ...target }] }
}

function total(title: string, place: Place, expr: string, unit: string): object {
  return {
    ...panel('stat', title, place, { expr, queryType: 'instant' }),
    fieldConfig: { defaults: { unit, noValue: '0' }, overrides: [] },
    options: { colorMode: 'none', graphMode: 'none', reduceOptions: { calcs: ['lastNotNull'] } },
  }
}

function bars(title: string, place: Place, label: string, lines: string, overrides: object[] = []): object {
  const expr = `topk(10, sum by (${label}) (count_over_time(${lines} [$__auto])))`
  const custom = { drawStyle: 'bars', fillOpacity: 80, lineWidth: 0, stacking: { mode: 'normal' } }
  return {
    ...panel('timeseries', title, place, { expr, queryType: 'range', legendFormat: `{{${label}}}` }),
    maxDataPoints: 100,
    fieldConfig: { defaults: { unit: 'short', custom }, overrides },
  }
}
