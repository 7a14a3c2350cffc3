import type { Command } from 'commander'
import { crds } from '../install/installation.ts'
import { addOperatorChoice, controllersFor, type OperatorFlags } from './flags.ts'
import { type ObjectFormat, objectFormatOption, printObjects } from './output.ts'
import type { Program } from './program.ts'

export function addCrdsCommand(root: Command, { operators }: Program): void {
  const command = root.command('crds').description('print the CustomResourceDefinitions')
  addOperatorChoice(command, operators)
  command
    .addOption(objectFormatOption())
    .action((flags: OperatorFlags & { output: ObjectFormat }) =>
      printObjects(crds(controllersFor(operators, flags)), flags.output),
    )
}
