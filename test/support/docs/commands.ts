/** What can be checked of a command without running it. */

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import packageJson from '../../../package.json' with { type: 'json' }
import { keelson, ROOT } from '../process.ts'

const IN_CHECKOUT = /^(\.\/)?(\.ci|bench|deploy|dist|docs|examples|scripts|src|test)\/[\w./-]*$/
const helpTexts = new Map()

/** Each keelson command or flag, npm script and file of the checkout that is named and does not exist. */
export async function unknownNames(script) {
  const commands = script
    .replaceAll('\\\n', ' ')
    .replace(/'[^'\n]*'|(^|\s)#.*/g, ' ')
    .split(/\n|\s\|\s(?![^[]*\])|\|$|&&|;|\$\(/m)
    .map((command) => command.split(/[\s[\]()"|=]+/).filter(Boolean))
  return (await Promise.all(commands.map(unknownIn))).flat()
}

async function unknownIn(words) {
  const files = words.filter((word) => IN_CHECKOUT.test(word) && !existsSync(join(ROOT, word)))
  const [program, ...args] = words.slice(['npx', 'node'].includes(words[0]) ? 1 : 0)
  if (/^(keelson|(\.\/)?dist\/keelson\.js)$/.test(program)) return [...files, ...(await unknownArguments(args))]
  if (program !== 'npm') return files
  if (args[0] === 'start') return [...files, ...(await unknownArguments(['sandbox', ...args.slice(2)]))]
  const script = args[0] === 'run' ? args.slice(1).find((word) => !word.startsWith('-')) : undefined
  return script && !(script in packageJson.scripts) ? [...files, `npm run ${script}`] : files
}

async function unknownArguments([command, ...args]) {
  if (!command || /^([A-Z]+|--help|--version)$/.test(command)) return []
  if (!new RegExp(`^  ${command} `, 'm').test(await helpOf())) return [`keelson ${command}`]
  const end = args.includes('--') ? args.indexOf('--') : args.length
  const known = (await helpOf(command)).match(/(?<=^ {2}(-\S+, )?)-[\w-]+/gm)
  const unknown = args.slice(0, end).filter((word) => /^--?\w/.test(word) && !known.includes(word))
  const forRun = end < args.length ? await unknownArguments(['run', ...args.slice(end + 1)]) : []
  return [...unknown.map((flag) => `keelson ${command} ${flag}`), ...forRun]
}

async function helpOf(...command) {
  const key = command.join()
  if (!helpTexts.has(key)) helpTexts.set(key, keelson([...command, '--help']))
  return (await helpTexts.get(key)).stdout
}
