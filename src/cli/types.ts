import type { Command } from 'commander'
import { moduleFor } from '../inspect/types.ts'
import { CustomResourceDefinition } from '../kube/kinds.ts'
import { ManifestError, readManifests } from '../kube/manifests.ts'
import { isKind } from '../kube/objects.ts'

export function addTypesCommand(root: Command): void {
  root
    .command('types')
    .description('print a TypeScript module with the kinds of the CRDs in the files, for an operator of your own')
    .argument('<file...>', 'a file, a folder, or - for standard input')
    .action(async (files: string[]) => {
      const objects = (await readManifests(files)).map(({ object }) => object)
      const crds = objects.filter((object) => isKind(CustomResourceDefinition, object))
      if (crds.length === 0) throw new ManifestError(`found no CustomResourceDefinition in ${files.join(', ')}`)
      const old = crds.find(({ apiVersion }) => apiVersion !== CustomResourceDefinition.apiVersion)
      if (old)
        throw new ManifestError(
          `${old.metadata.name} is in ${old.apiVersion}. Take it from a cluster: kubectl get crd NAME -o yaml`,
        )
      process.stdout.write(moduleFor(crds))
    })
}
