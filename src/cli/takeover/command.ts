import type { Command } from 'commander'
import type { ConnectOptions } from '../../kube/connect.ts'
import { pathWithTools } from '../../sandbox/programs.ts'
import { addConnectionFlags, withClient } from '../cluster.ts'
import { addOperatorChoice, addSettingFlags, type OperatorFlags } from '../flags.ts'
import { ANSWER_IS_NO } from '../output.ts'
import type { Program } from '../program.ts'

export function addTakeoverCommand(root: Command, program: Program): void {
  const command = root
    .command('takeover')
    .description('find the Go operators, and print the equal settings; exits with 1 unless they would restart no pod')
    .requiredOption('--plan', 'only print the plan, which is all that this command does')
    .action(async (flags: OperatorFlags & ConnectOptions) => {
      process.env.PATH = pathWithTools(process.env)
      const { reportPlans } = await import('./report.ts')
      if (!(await withClient(program, flags, (client) => reportPlans(program, client, flags))))
        process.exitCode = ANSWER_IS_NO
    })
  addConnectionFlags(command)
  addOperatorChoice(command, program.operators)
  addSettingFlags(command, program.operators, { fromEnvironment: false })
}
