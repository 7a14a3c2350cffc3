import { Command, CommanderError } from 'commander'
import { messageOf } from '../kube/errors.ts'
import { ManifestError } from '../kube/manifests.ts'
import { isBug } from '../runtime/controller/problems.ts'
import { addCrdsCommand } from './crds.ts'
import { addDiffCommand } from './diff.ts'
import { addManifestsCommand } from './manifests.ts'
import { addMigrateCommand } from './migrate.ts'
import { ANSWER_IS_NO, COULD_NOT_RUN, tell } from './output.ts'
import type { Program } from './program.ts'
import { addRenderCommand } from './render.ts'
import { addRunCommand } from './run.ts'
import { addSandboxCommand } from './sandbox.ts'
import { addStatusCommand } from './status.ts'
import { addWhyCommand } from './why.ts'

const COMMANDS = [
  addRunCommand,
  addSandboxCommand,
  addRenderCommand,
  addDiffCommand,
  addStatusCommand,
  addWhyCommand,
  addCrdsCommand,
  addManifestsCommand,
  addMigrateCommand,
]

export function commandLineOf(program: Program): Command {
  const root = new Command(program.name)
    .description(program.description ?? '')
    .version(program.version)
    .showHelpAfterError('Add --help for the usage.')
    .exitOverride()
  for (const add of [...COMMANDS, ...(program.commands ?? [])]) add(root, program)
  return root
}

/**
 * Runs this process's command line: `run`, `sandbox`, `render`, `diff`, `status`, `why`, `crds`, `manifests` or `migrate`. It
 * reports its own errors, and sets the exit code.
 *
 * @example await runProgram({ name: 'greeter', version: '1.0.0', operators: [greeter] })
 */
export async function runProgram(program: Program): Promise<void> {
  // A reader such as `head` may leave early, and that is no failure of ours.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error
    })
  }

  try {
    await commandLineOf(program).parseAsync()
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN
    } else {
      tell(`error: ${isBug(error) ? error.stack : messageOf(error)}`)
      process.exitCode = error instanceof ManifestError ? ANSWER_IS_NO : COULD_NOT_RUN
    }
  }
}
