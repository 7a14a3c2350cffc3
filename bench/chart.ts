import { NO_WEBHOOKS, type Scenario } from './plan.ts'
import { formatNumber, type Summary } from './summary.ts'

interface Panel {
  title: string
  unit: string
  bars: { contender: string; value: number }[]
}

const WIDTH = 720
const BARS_LEFT = 190
const LONGEST_BAR = 440
const LINE = 24
const COLOURS: Record<string, string | undefined> = { keelson: '#1f6feb', [NO_WEBHOOKS]: '#79b8ff', floor: '#afb8c1' }
const PEER_COLOUR = '#d4a72c'

/** An SVG with a group of bars for each comparison, each on a scale of its own that starts at zero. */
export function drawChart(summary: Summary): string {
  const { collectors, lokistacks, dashboards } = summary.sizes
  const panel = (scenario: Scenario, title: string, figure = 'seconds', unit = 's'): Panel => ({
    title,
    unit,
    bars: summary
      .contenders(scenario)
      .map((contender) => ({ contender, value: summary.median(scenario, contender, figure) }))
      .filter(({ value }) => !Number.isNaN(value)),
  })
  const panels = [
    panel('collectors', `${formatNumber(collectors)} collectors, until all children exist`),
    panel('collectors', "The operator's CPU time for those", 'cpuSeconds'),
    panel('lokistacks', `${formatNumber(lokistacks)} LokiStacks, until all children exist`),
    panel('lokistacks', "The operator's CPU time for those", 'cpuSeconds'),
    panel('dashboards', `${formatNumber(dashboards)} dashboards, until Grafana has them all`),
    panel('memory', 'Resident memory while idle', 'idleMiB', 'MiB'),
  ].filter(({ bars }) => bars.length > 0)

  const shapes: string[] = []
  let top = LINE / 2
  for (const one of panels) {
    shapes.push(...drawPanel(one, top))
    top += (one.bars.length + 1.5) * LINE
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<title>Time, CPU and memory. Shorter is better.</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    '</svg>\n',
  ].join('\n')
}

function drawPanel({ title, unit, bars }: Panel, top: number): string[] {
  const scale = LONGEST_BAR / Math.max(...bars.map(({ value }) => value))
  const drawn = bars.flatMap(({ contender, value }, index) => {
    const y = top + (index + 1) * LINE
    const length = Math.round(value * scale)
    return [
      `<text x="${BARS_LEFT - 8}" y="${y + 14}" text-anchor="end">${contender === 'peers' ? 'all peers together' : contender}</text>`,
      `<rect x="${BARS_LEFT}" y="${y}" width="${length}" height="18" fill="${COLOURS[contender] ?? PEER_COLOUR}"/>`,
      `<text x="${BARS_LEFT + length + 6}" y="${y + 14}">${formatNumber(value)} ${unit}</text>`,
    ]
  })
  return [`<text x="12" y="${top + 14}" font-weight="bold">${title}</text>`, ...drawn]
}
