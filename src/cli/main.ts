#!/usr/bin/env node
import { Command, CommanderError } from 'commander'
import packageJson from '../../package.json' with { type: 'json' }
import { messageOf } from '../kube/errors.ts'
import { ManifestError } from '../kube/manifests.ts'
import { OPERATORS } from '../operators/index.ts'
import { addCrdsCommand } from './crds.ts'
import { addManifestsCommand } from './manifests.ts'
import { addMigrateCommand } from './migrate.ts'
import { ANSWER_IS_NO, COULD_NOT_RUN, tell } from './output.ts'
import { addRenderCommand } from './render.ts'
import { addRunCommand } from './run.ts'
import { addSandboxCommand } from './sandbox.ts'
import { addStatusCommand } from './status.ts'

const program = new Command('keelson')
  .description(packageJson.description)
  .version(packageJson.version)
  .showHelpAfterError('Add --help for the usage.')
  .exitOverride()

for (const add of [
  addRunCommand,
  addSandboxCommand,
  addRenderCommand,
  addStatusCommand,
  addCrdsCommand,
  addManifestsCommand,
  addMigrateCommand,
])
  add(program, OPERATORS)

// A reader such as `head` may leave early, and that is no failure of ours.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error
  })
}

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN
  } else {
    tell(`error: ${messageOf(error)}`)
    process.exitCode = error instanceof ManifestError ? ANSWER_IS_NO : COULD_NOT_RUN
  }
}
