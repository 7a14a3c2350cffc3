import type { Command } from 'commander'
import { type Manifest, readManifests } from '../kube/manifests.ts'
import { isKind, type KubeObject } from '../kube/objects.ts'
import type { Controller } from '../runtime/controller.ts'
import { migrateOffline } from '../runtime/offline.ts'
import type { Operator } from '../runtime/operator.ts'
import { InvalidInput } from '../runtime/problems.ts'
import { controllersFor } from './flags.ts'
import { ANSWER_IS_NO, type ObjectFormat, objectFormatOption, printObjects, report } from './output.ts'

export function addMigrateCommand(program: Command, operators: Operator[]): void {
  program
    .command('migrate')
    .description('print the objects in the files, with resources of older API versions in their current form')
    .argument('<file...>', 'a file, a folder, or - for standard input')
    .addOption(objectFormatOption())
    .action(async (files: string[], flags: { output: ObjectFormat }) => {
      const controllers = controllersFor(operators)
      const objects = (await readManifests(files)).map((manifest) => migrate(manifest, controllers))
      if (objects.every((object) => object !== undefined)) printObjects(objects, flags.output)
      else process.exitCode = ANSWER_IS_NO
    })
}

function migrate(manifest: Manifest, controllers: Controller[]): KubeObject | undefined {
  const kind = controllers.find((controller) => isKind(controller.for, manifest.object))?.for
  try {
    return kind ? migrateOffline(kind, manifest.object) : manifest.object
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    report('error', error.problems, manifest)
    return undefined
  }
}
