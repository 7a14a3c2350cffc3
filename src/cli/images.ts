import type { Command } from 'commander'
import { renderOffline, withDescendants } from '../inspect/offline.ts'
import { parseImage } from '../kube/images.ts'
import { isRecord } from '../kube/json.ts'
import { type Manifest, readManifests } from '../kube/manifests.ts'
import { inNamespace, type KubeObject } from '../kube/objects.ts'
import { type Controller, controllerFor } from '../runtime/controller/controller.ts'
import { ifValid } from '../runtime/controller/problems.ts'
import { readResource } from '../runtime/render/validate.ts'
import { pathWithTools } from '../sandbox/programs.ts'
import { addOperatorChoice, addSettingFlags, configure, type OperatorFlags } from './flags.ts'
import { ANSWER_IS_NO, print, report, tell } from './output.ts'
import type { Program } from './program.ts'

export function addImagesCommand(root: Command, { operators }: Program): void {
  const command = root
    .command('images')
    .description('list every image that the settings, and the resources in the files, can lead to')
    .argument('[file...]', 'a file, a folder, or - for standard input')
    .action(async (files: string[], flags: OperatorFlags) => {
      const { controllers, images } = configure(operators, flags)
      const ofFiles = await imagesOf(await readManifests(files), controllers)
      // A list with gaps would fail only behind the air gap.
      if (!ofFiles) process.exitCode = ANSWER_IS_NO
      for (const image of new Set(ofFiles && [...images, ...ofFiles])) {
        print(image)
        const { tag = 'latest', digest } = parseImage(image)
        if (tag === 'latest' && !digest) tell(`warning: ${image} changes over time. Name it by its digest`)
      }
    })
  addOperatorChoice(command, operators)
  addSettingFlags(command, operators, { fromEnvironment: false })
}

/** Undefined if a resource has a mistake, which is then reported. */
async function imagesOf(manifests: Manifest[], controllers: Controller[]): Promise<string[] | undefined> {
  process.env.PATH = pathWithTools(process.env)
  const objects = manifests.map(({ object }) => inNamespace(object, 'default'))
  const found: KubeObject[] = []
  let isWhole = true
  for (const [index, object] of objects.entries()) {
    const [controller, manifest] = [controllerFor(object, controllers), manifests[index]]
    if (!controller || !manifest) continue
    const own = await renderOffline(controller, object, objects)
    const { children, mistakes } = await withDescendants(object, own, controllers, objects)
    report('error', mistakes, manifest)
    isWhole &&= mistakes.length === 0
    // An agent or a sidecar has no workload, and its image is in the spec alone.
    found.push(ifValid(() => readResource(controller, object)) ?? object, ...children)
  }
  return isWhole ? imagesIn(found.filter(({ kind }) => kind !== 'CustomResourceDefinition')) : undefined
}

/** Fields named `image`, and variables such as Dapr's `SIDECAR_IMAGE`. A word with no slash or tag is some other setting. */
function imagesIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(imagesIn)
  if (!isRecord(value)) return []
  const named = typeof value.name === 'string' && value.name.endsWith('_IMAGE') ? value.value : value.image
  const isImage =
    typeof named === 'string' && /^[a-z0-9][-\w.:/@]*$/.test(named) && (/[:/]/.test(named) || 'name' in value)
  const { config: _, ...others } = value
  return [...(isImage ? [named] : []), ...Object.values(others).flatMap(imagesIn)]
}
