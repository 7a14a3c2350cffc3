import type { Command } from 'commander'
import { crds } from '../install/installation.ts'
import type { Operator } from '../runtime/operator.ts'
import { addOperatorChoice, controllersFor, type OperatorFlags } from './flags.ts'
import { type ObjectFormat, objectFormatOption, printObjects } from './output.ts'

export function addCrdsCommand(program: Command, operators: Operator[]): void {
  const command = program.command('crds').description('print the CustomResourceDefinitions')
  addOperatorChoice(command, operators)
  command
    .addOption(objectFormatOption())
    .action((flags: OperatorFlags & { output: ObjectFormat }) =>
      printObjects(crds(controllersFor(operators, flags)), flags.output),
    )
}
