import type { Command } from 'commander'
import { successorsOffline } from '../inspect/offline.ts'
import { type Manifest, readManifests } from '../kube/manifests.ts'
import type { KubeObject } from '../kube/objects.ts'
import { type Controller, controllerFor } from '../runtime/controller/controller.ts'
import { InvalidInput } from '../runtime/controller/problems.ts'
import { controllersFor } from './flags.ts'
import { ANSWER_IS_NO, type ObjectFormat, objectFormatOption, printObjects, report } from './output.ts'
import type { Program } from './program.ts'

export function addMigrateCommand(root: Command, { operators }: Program): void {
  root
    .command('migrate')
    .description('print the objects in the files, with resources of older API versions in their current form')
    .argument('<file...>', 'a file, a folder, or - for standard input')
    .addOption(objectFormatOption())
    .action(async (files: string[], flags: { output: ObjectFormat }) => {
      const controllers = controllersFor(operators)
      const manifests = await readManifests(files)
      const given = manifests.map(({ object }) => object)
      const migrated = manifests.map((manifest) => migrate(manifest, given, controllers))
      if (migrated.every((objects) => objects !== undefined)) printObjects(migrated.flat(), flags.output)
      else process.exitCode = ANSWER_IS_NO
    })
}

function migrate(manifest: Manifest, given: KubeObject[], controllers: Controller[]): KubeObject[] | undefined {
  const kind = controllerFor(manifest.object, controllers)?.for
  if (!kind) return [manifest.object]
  try {
    const { successors, warnings } = successorsOffline(kind, manifest.object, given)
    report('warning', warnings, manifest)
    return successors
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    report('error', error.problems, manifest)
    return undefined
  }
}
