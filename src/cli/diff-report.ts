import { structuredPatch } from 'diff'
import { type Impact, impactOf } from '../inspect/preview/impact.ts'
import type { Prediction } from '../inspect/preview/preview.ts'
import { describeRequests } from '../inspect/requests.ts'
import { counted, type Style, styled } from '../inspect/terminal.ts'
import { compareText } from '../kube/json.ts'
import type { Manifest } from '../kube/manifests.ts'
import { inNamespace, type KubeObject, keyOf } from '../kube/objects.ts'
import { toYaml } from '../kube/yaml.ts'
import { ownerId } from '../runtime/apply/metadata.ts'
import { formatProblem, isFailure } from '../runtime/controller/problems.ts'
import { conditionOf } from '../runtime/health/verdict.ts'
import { newWarnings } from '../runtime/status/news.ts'
import { print, report, tell } from './output.ts'

const LINE_STYLES: Record<string, Style | undefined> = { '+': 'green', '-': 'red' }
/** Past this many changed lines, finding the shortest diff takes too long, and the whole object is shown. */
const MAX_EDITS = 5000

/**
 * @param namespace of the files' objects that name none
 * @param isBrief leaves out each object's lines
 */
export function showPrediction(
  prediction: Prediction,
  manifests: Manifest[],
  namespace: string,
  { isBrief = false } = {},
): { isDifferent: boolean; isRefused: boolean; restarts: boolean } {
  const impacts = prediction.differences
    .flatMap((difference) => impactOf(difference) ?? [])
    .sort((a, b) => compareText(nameOf(a), nameOf(b)))
  for (const impact of impacts.filter(({ action }) => !isBrief && action !== 'relabelled'))
    print(`${diffOf(impact).join('\n')}\n`)
  for (const line of summaryOf(impacts)) print(line)
  for (const { resource, dependent } of prediction.behind) {
    const cause = `${resource.kind} ${keyOf(resource.metadata)}`
    print(styled(`${dependent.kind} ${keyOf(dependent)} would be ${dependent.state} (${cause})`, 'yellow'))
  }
  const requests = describeRequests(prediction.differences, { signed: true })
  if (requests) print(`Requests: ${requests}.`)
  for (const { resource, warnings } of prediction.edits) {
    for (const warning of warnings)
      tell(`warning: ${resource.kind} ${keyOf(resource.metadata)}: ${formatProblem(warning)}`)
  }
  for (const gap of prediction.gaps) tell(`warning: ${gap}`)

  for (const manifest of manifests) {
    const refusal = prediction.refusals.get(manifest.object)
    if (refusal) report('error', [{ message: `would be refused: ${withoutEcho(refusal.message)}` }], manifest)
  }
  const failures = prediction.results.filter((ending) => {
    const { kind, metadata } = ending.resource
    const manifest = manifests.find(
      ({ object }) => ownerId(inNamespace(object, namespace)) === ownerId(ending.resource),
    )
    return reportResult(ending, manifest, `${kind} ${keyOf(metadata)}`)
  })
  return {
    isDifferent: impacts.length > 0,
    isRefused: prediction.refusals.size > 0 || failures.length > 0,
    restarts: impacts.some(isRestart),
  }
}

/** @returns whether it would fail. What is failing already, and is not in a file, only gets a warning */
function reportResult(
  { resource, result }: Prediction['results'][number],
  manifest: Manifest | undefined,
  name: string,
): boolean {
  for (const warning of newWarnings(result, resource)) tell(`warning: ${name}: ${formatProblem(warning)}`)
  const { failure, problems } = result
  if (!failure) return false
  // A preview looks at no pod, so its failure is known if the status tells of it, whatever else that tells.
  const stored = resource.status?.problems?.map((problem) => problem.message)
  const isKnown = stored
    ? problems.filter(isFailure).every((problem) => stored.includes(problem.message))
    : conditionOf(resource, 'Ready')?.message === failure.message
  const isNews = manifest !== undefined || !isKnown
  const message = withoutEcho(failure.message)
  const mistakes = problems.filter(isFailure).map((problem) => ({ ...problem, message: withoutEcho(problem.message) }))
  if (manifest) report('error', mistakes, manifest)
  else tell(isNews ? `error: ${name}: ${message}` : `warning: ${name} is failing already: ${message}`)
  return isNews
}

/** The server quotes a patch or a value that it cannot read, a Secret's values included. */
function withoutEcho(message: string): string {
  return message.replace(/patch: Invalid value: "(?:[^"\\]|\\.)*": /, '').replace(/, got &?(?:value\.|\{).*/g, '')
}

function nameOf({ before, after }: Impact): string {
  const { kind, metadata } = (after ?? before) as KubeObject
  return `${kind} ${keyOf(metadata)}`
}

function diffOf(impact: Impact): string[] {
  const [before = '', after = ''] = [impact.before, impact.after].map((object) => object && toYaml(object))
  const whole = (sign: string, text: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => sign + line)
  const [removed, added] = [whole('-', before), whole('+', after)]
  const { hunks } = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITS }) ?? {
    hunks: [
      { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] },
    ],
  }
  return [
    styled(`--- ${impact.before ? `${nameOf(impact)} (live)` : '/dev/null'}`, 'bold'),
    styled(`+++ ${nameOf(impact)} (${impact.action})`, 'bold'),
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      styled(`@@ -${oldLines ? oldStart : 0},${oldLines} +${newLines ? newStart : 0},${newLines} @@`, 'cyan'),
      ...lines.map((line) => styled(line, LINE_STYLES[line.charAt(0)])),
    ]),
  ]
}

function isRestart({ action, pods }: Impact): boolean {
  return pods > 0 && action !== 'deleted'
}

function summaryOf(impacts: Impact[]): string[] {
  if (impacts.length === 0) return []
  const count = (action: Impact['action']): number => impacts.filter((impact) => impact.action === action).length
  const totals = (['created', 'changed', 'replaced', 'deleted', 'relabelled'] as const)
    .filter((action) => count(action) > 0)
    .map(
      (action) =>
        `${count(action)} ${action === 'relabelled' ? "changed only in the operator's own labels and annotations" : action}`,
    )
  const restarts = impacts.some(isRestart)
  return [
    styled(`Objects: ${totals.join(', ')}.`, 'bold'),
    ...impacts.flatMap((impact) => consequencesOf(impact).map((text) => styled(`${nameOf(impact)} ${text}`, 'yellow'))),
    ...(restarts ? [] : ['No workload would restart.']),
  ]
}

function consequencesOf({ action, immutable, pods, stalled }: Impact): string[] {
  const refused = `would be deleted and made again, since a change of ${immutable.join(', ') || 'its spec'} is refused as immutable`
  return [
    action === 'replaced' && refused,
    pods > 0 && `would ${action === 'deleted' ? 'stop' : 'restart'} (${counted(pods, 'pod')})`,
    stalled !== undefined && `would keep its old pods, since ${stalled}`,
  ].filter((text) => text !== false)
}
