import type { Command } from 'commander'
import { REPLAY_ANNOTATION } from '../inspect/file-world.ts'
import { type OfflineResult, renderOffline, withDescendants } from '../inspect/offline.ts'
import { describeRequests } from '../inspect/requests.ts'
import { type Manifest, readManifests } from '../kube/manifests.ts'
import { groupKind, groupOf, inNamespace, type KubeObject, keyOf } from '../kube/objects.ts'
import { type Controller, controllerFor, ofOwnKinds } from '../runtime/controller/controller.ts'
import { pathWithTools } from '../sandbox/programs.ts'
import { addSettingFlags, controllersFor, type OperatorFlags } from './flags.ts'
import { ANSWER_IS_NO, type ObjectFormat, objectFormatOption, printObjects, report, tell } from './output.ts'
import type { Program } from './program.ts'

interface RenderFlags extends OperatorFlags {
  output: ObjectFormat
  namespace: string
  strict?: boolean
}

export function addRenderCommand(root: Command, { operators }: Program): void {
  const command = root
    .command('render')
    .description('print the children of the resources in the files, with no cluster')
    .argument('<file...>', 'a file, a folder, or - for standard input')
    .addOption(objectFormatOption())
    .option('-n, --namespace <name>', 'for objects that name none', 'default')
    .option('--strict', 'fail on warnings too')
    .action((files: string[], flags: RenderFlags) => render(controllersFor(operators, flags), files, flags))
  // The variables of this shell, such as its proxy, are not those of the operator's pod.
  addSettingFlags(command, operators, { fromEnvironment: false })
}

async function render(controllers: Controller[], files: string[], flags: RenderFlags): Promise<void> {
  process.env.PATH = pathWithTools(process.env)
  const manifests = (await readManifests(files)).map(({ object, locate }) => ({
    object: inNamespace(object, flags.namespace),
    locate,
  }))
  const objects = manifests.map(({ object }) => object)
  const children: KubeObject[] = []
  const seen = new Map<string, Manifest>()
  let failed = false
  // In what `why --export` has written, any other resource is only an input.
  const replayed = manifests.filter(({ object }) => isReplayed(object))
  for (const manifest of replayed.length > 0 ? replayed : manifests) {
    const { object } = manifest
    const result = await renderOne(object, controllers, objects)
    if (!result) continue
    const id = `${groupKind(object)}/${keyOf(object.metadata)}`
    const earlier = seen.get(id)
    if (earlier)
      result.mistakes.push({
        path: ['metadata', 'name'],
        message: `is defined twice, first at ${earlier.locate(['metadata', 'name'])}`,
      })
    seen.set(id, earlier ?? manifest)
    report('error', result.mistakes, manifest)
    report('warning', result.warnings, manifest)
    reportLacking(result, manifest)
    failed ||= result.mistakes.length > 0 || (flags.strict === true && result.warnings.length > 0)
    children.push(...result.children)
  }
  if (seen.size === 0)
    tell(
      `warning: found no ${controllers.map((controller) => controller.for.kind).join(' or ')} in ${files.join(', ')}`,
    )
  // Nothing is printed after a failure, so that a pipe into kubectl never applies a part.
  if (failed || (flags.strict && seen.size === 0)) process.exitCode = ANSWER_IS_NO
  else printWithRequests(children, flags.output)
}

async function renderOne(
  object: KubeObject,
  controllers: Controller[],
  objects: KubeObject[],
): Promise<OfflineResult | undefined> {
  const controller = controllerFor(object, controllers)
  if (!controller) return notOurs(object, controllers)
  const own = await renderOffline(controller, object, objects)
  return isReplayed(object) ? own : withDescendants(object, own, controllers, objects)
}

function isReplayed({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[REPLAY_ANNOTATION] !== undefined
}

function printWithRequests(children: KubeObject[], format: ObjectFormat): void {
  printObjects(children, format)
  const requests = describeRequests(children.map((after) => ({ after })))
  if (requests) tell(`Requests: ${requests}.`)
}

/** An input that another of the children stands for will be there in the cluster. */
function reportLacking({ lacking = [], children, mistakes }: OfflineResult, manifest: Manifest): void {
  const made = children.map(({ kind, metadata }) => `${kind} ${keyOf(metadata)}`)
  const names = [...new Set(lacking)].filter((name) => !made.includes(name)).join(', ')
  const result = mistakes.length > 0 ? 'Add what is needed' : 'The children may differ where the cluster has that'
  if (names) report('note', [{ message: `looked in the files for ${names}, in vain. ${result}` }], manifest)
}

/** Other kinds are only inputs. But one that has our group or our kind's name is more likely a slip. */
function notOurs(object: KubeObject, controllers: Controller[]): OfflineResult | undefined {
  const kinds = ofOwnKinds(controllers).map((controller) => controller.for)
  const namesake = kinds.find(({ kind }) => kind.toLowerCase() === object.kind.toLowerCase())
  if (namesake) {
    const path = [namesake.kind === object.kind ? 'apiVersion' : 'kind']
    return {
      children: [],
      warnings: [],
      mistakes: [{ path, message: `expected kind ${namesake.kind} with apiVersion ${namesake.apiVersion}` }],
    }
  }
  const siblings = kinds.filter((kind) => groupOf(kind) === groupOf(object)).map(({ kind }) => kind)
  if (siblings.length === 0) return undefined
  return {
    children: [],
    mistakes: [],
    warnings: [{ path: ['kind'], message: `is skipped: in ${groupOf(object)}, the kinds are ${siblings.join(', ')}` }],
  }
}
