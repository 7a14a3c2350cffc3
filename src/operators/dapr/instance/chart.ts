import { compare, validate } from 'compare-versions'
import { Referenced, type RenderContext } from 'keelson'
import { type ChartSpec, type DaprInstance, OFFICIAL_CHART } from '../api/kinds.ts'
import { loadChart } from '../helm/load.ts'
import { type Chart, type ChartSource, isExactVersion, type Login } from '../helm/source.ts'
import { DEFAULT_CHART_VERSION, type Settings } from '../settings.ts'

/** What the status gives as the repository of the default chart, as the Go operator's does. */
export const DEFAULT_REPO_NAME = 'embedded'

export async function resolveChart(
  instance: DaprInstance,
  { daprChart, daprChartRepo }: Settings,
  context: RenderContext<DaprInstance>,
): Promise<Chart> {
  const load = (source: ChartSource, input: unknown = source): Promise<Chart> =>
    context.compute({ doing: describeLoad(source), input, run: (signal) => loadChart(source, signal) })
  const { chart } = instance.spec
  if (!chart) {
    const official = (version: string): ChartSource => ({ repo: daprChartRepo, name: OFFICIAL_CHART, version })
    const { repo, version: running = '' } = instance.status?.chart ?? {}
    // Dapr's CRDs and stored state do not go backwards, and a newer operator may have installed its own default.
    const isAhead = repo === DEFAULT_REPO_NAME && validate(running) && compare(running, DEFAULT_CHART_VERSION, '>')
    const own = daprChart ? await load({ path: daprChart }) : undefined
    if (isAhead && !(own && validate(own.version) && compare(own.version, running, '>=')))
      return load(official(running))
    return own ?? load(official(DEFAULT_CHART_VERSION))
  }

  const { repo, name, secret } = chart
  const version = chart.version?.trim() || undefined
  const asked = { repo, name, version, login: secret ? await readLogin(secret, context) : undefined }
  if (isExactVersion(version)) return load(asked)
  // The input leaves out the version that is settled on, or storing it would load the same chart again.
  const edit = version && instance.metadata.generation
  return load({ ...asked, version: settledVersion(instance, chart) ?? version }, { ...asked, edit })
}

/** An unset version stays for good. A range stays until the next edit, so that a restart upgrades nothing. */
function settledVersion({ metadata, status }: DaprInstance, { repo, name, version }: ChartSpec): string | undefined {
  if (status?.chart?.repo !== repo || status.chart.name !== name) return undefined
  const applied = status.conditions?.some(
    ({ type, status, observedGeneration }) =>
      type === 'Reconciled' && status === 'True' && observedGeneration === metadata.generation,
  )
  return !version?.trim() || applied ? status.chart.version : undefined
}

function describeLoad(source: ChartSource): string {
  if ('path' in source) return 'loading the chart that --dapr-chart names'
  return `fetching chart ${source.name} from ${source.repo}`
}

async function readLogin(name: string, context: RenderContext<DaprInstance>): Promise<Login> {
  const path = ['spec', 'chart', 'secret']
  const secret = await Referenced.read(context, { kind: 'Secret', name, path, reason: 'Secret' })
  secret.required('username', 'password')
  // A value that was made from a file ends with its line break. A space may be part of a password.
  const read = (key: string): string => secret.values[key]?.replace(/^\ufeff|(?<![\r\n])[\r\n]+$/g, '') ?? ''
  return { username: read('username'), password: read('password') }
}
