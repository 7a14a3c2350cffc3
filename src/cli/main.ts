#!/usr/bin/env node
import packageJson from '../../package.json' with { type: 'json' }
import { OPERATORS } from '../operators/index.ts'
import monitoring from '../operators/monitoring.generated.json' with { type: 'json' }
import { runProgram } from './command-line.ts'
import { OWN_COMMANDS } from './own-commands.ts'

const DAPR_HINT = `
Dapr is not installed, since that downloads its chart. To have it too, stop this sandbox and start one of:

  npm start -- -f examples/dapr                                            # the official chart
  npm start -- -f examples/dapr -- --dapr-chart examples/dapr/stand-in     # a small stand-in, offline`

const { name, version, description } = packageJson

await runProgram({
  name,
  version,
  description,
  operators: OPERATORS,
  commands: OWN_COMMANDS,
  monitoring,
  sandboxHint(applied, chosen = ['dapr']) {
    const lacksDapr = chosen.includes('dapr') && !applied.some(({ kind }) => kind.startsWith('Dapr'))
    return lacksDapr ? DAPR_HINT : undefined
  },
})
