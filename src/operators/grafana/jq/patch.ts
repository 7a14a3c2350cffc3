import { InvalidInput } from 'keelson'
import type { JsonObject } from 'keelson/kube'
import { parseJson, toJson } from 'keelson/kube'
import { withDeadline } from '../http/deadline.ts'
import { formatBytes } from '../http/errors.ts'
import { MAX_NESTING, nestsTooDeeply } from '../sources/nesting.ts'
import { type Jq, type JqOutput, JqWorkers, MAX_JQ_BYTES } from './workers.ts'

const SECONDS = 5
const MAX_SCRIPT_BYTES = 64 * 2 ** 10
const MAX_RESULT_BYTES = 4 * 2 ** 20
const MAX_MESSAGE_LENGTH = 300

/** Parts of jq's messages that say what went wrong and contain no value. */
const FAULTS = [
  /Cannot (index|iterate over) (null|boolean|number|string|array|object)/,
  /cannot be (added|subtracted|multiplied|divided|matched|sorted|parsed as a number)/,
  /Invalid (path expression|numeric literal|literal)/,
  /has no (keys|length)/,
  /is not valid base64 data/,
]

const workers = new JqWorkers()

/**
 * Runs each script on the result of the one before. A script's last output is its result, and with none the object
 * stays as it was. `env` is all that `env` and `$ENV` contain.
 */
export async function applyPatches(
  object: JsonObject,
  scripts: string[],
  env: Record<string, string>,
  signal: AbortSignal,
): Promise<JsonObject> {
  if (scripts.length === 0) return object
  let index = 0
  const invalid = (message: string): InvalidInput =>
    new InvalidInput('InvalidPatch', { path: ['spec', 'patch', 'scripts', index], message })
  const late = (): Error => invalid(`was stopped: the scripts together ran past the limit of ${SECONDS} s`)
  return workers.use(signal, (jq) =>
    withDeadline({ signal, ms: SECONDS * 1000, late }, async (bounded) => {
      let patched = object
      for (const script of scripts) {
        const outcome = await runScript(script, { object: patched, env }, (run) => jq(run, bounded))
        if (typeof outcome === 'string') throw invalid(outcome)
        patched = outcome
        index++
      }
      return patched
    }),
  )
}

/** Gives the patched object, or what is wrong with the script. */
async function runScript(
  text: string,
  input: { object: JsonObject; env: Record<string, string> },
  jq: (run: Parameters<Jq>[0]) => Promise<JqOutput>,
): Promise<JsonObject | string> {
  const script = text.replace(/^\uFEFF/, '')
  if (Buffer.byteLength(script) > MAX_SCRIPT_BYTES) return `is longer than the limit of ${MAX_SCRIPT_BYTES / 1024} KiB`
  try {
    // With no input it is only compiled. One that compiles alone cannot close the brackets that `enclose` puts around it.
    const compiled = await jq({ program: script, input: '' })
    if (compiled.exitCode !== 0) return `does not compile: ${compileError(compiled)}`
    const output = await jq({ program: enclose(script), input: toJson(input) })
    return readOutput(output, Object.keys(input.env).length > 0)
  } catch {
    return `ran past the limit of ${formatBytes(MAX_JQ_BYTES)} of memory, or recursed too deeply`
  }
}

/** Gives a script its variables, silences it, and lets out one answer of bounded size. */
function enclose(script: string): string {
  const scope = `
    def env: $ENV; def input_filename: null; def debug: .; def debug(message): .; def stderr: .;
    def halt: break $halt; def halt_error: error; def halt_error(code): error;`
  return `
    .env as $ENV | .object
    | try (
        reduce (label $halt | ${scope} (${script}\n\n)) as $output (.; if type == "object" then $output end)
        | if type != "object" then {type: type}
          elif (tojson | utf8bytelength) > ${MAX_RESULT_BYTES} then {tooLarge: true}
          else {result: .} end
      ) catch {error: tostring[:${MAX_MESSAGE_LENGTH}]}`
}

function readOutput({ stdout, exitCode }: JqOutput, hasEnv: boolean): JsonObject | string {
  if (exitCode !== 0) return 'must be a plain filter, without module, import or include'
  if (nestsTooDeeply(stdout.slice(1))) return `gives an object nested past the limit of ${MAX_NESTING} levels`
  const answer = parseJson<{ result?: JsonObject; type?: string; error?: string }>(stdout)
  if (answer.result) return answer.result
  if (answer.type) return `must give an object, but gives a value of type ${answer.type}`
  if (answer.error !== undefined) return `failed: ${hasEnv ? withoutValues(answer.error) : answer.error}`
  return `gives an object larger than the limit of ${formatBytes(MAX_RESULT_BYTES)}`
}

/** jq quotes values cut short or transformed, so searching its message for those of `env` would not find them all. */
function withoutValues(message: string): string {
  const fault = FAULTS.map((pattern) => pattern.exec(message)?.[0]).find(Boolean)
  const withheld = "jq's message is withheld, since it may quote a value from patch.env"
  return fault ? `"${fault}". The rest of ${withheld}` : withheld
}

function compileError({ stderr }: JqOutput): string {
  const [first = ''] = stderr.split('\n')
  return first.replace(/^jq: error: |:$| <top-level>,/g, '').slice(0, MAX_MESSAGE_LENGTH)
}
