/** Reads the arguments and variables of a container that runs the operator, as `run` itself would. */
import { Command } from 'commander'
import type { IContainer } from 'kubernetes-models/v1'
import { isList, type OperatorFlags } from './flags.ts'
import type { Program } from './program.ts'
import { addRunCommand } from './run.ts'

export function runCommand(program: Program): Command {
  const root = new Command().exitOverride()
  addRunCommand(root, program)
  return root.commands[0] ?? root
}

export function runFlagsIn({ args = [], env = [] }: Pick<IContainer, 'args' | 'env'>, program: Program): OperatorFlags {
  const run = runCommand(program)
  const fromVariables = run.options.flatMap((option) => {
    const { envVar, long, required, optional } = option
    const value = env.find(({ name }) => name === envVar)?.value
    const isOverruled = args.some((word) => word.split('=')[0] === long)
    if (value === undefined || isOverruled) return []
    const values = program.operators.some((one) => isList(option, one)) ? value.split(',').filter(Boolean) : [value]
    return values.map((one) => (required || optional ? `${long}=${one}` : `${long}`))
  })
  run.parseOptions([...fromVariables, ...args])
  return run.opts()
}
