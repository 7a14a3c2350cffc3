/** Runs a kubeconfig's credential plugin as kubectl does, by client.authentication.k8s.io's ExecCredential protocol. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import * as z from 'zod'
import { bearer, type Credentials } from './connection.ts'
import { messageOf } from './errors.ts'

export const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  provideClusterInfo: z.boolean().optional(),
  interactiveMode: z.string().optional(),
})

type Exec = z.infer<typeof execSchema>

const optional = z.string().optional()
const answerSchema = z.object({
  status: z.object({
    token: optional,
    clientCertificateData: optional,
    clientKeyData: optional,
    expirationTimestamp: z.string().nullish(),
  }),
})

type Answer = z.infer<typeof answerSchema>['status']

/**
 * Gives a function that runs the plugin when its last answer has expired or has been refused.
 *
 * @param program `exec.command` as a path that can be run from here
 * @param cluster what the plugin is told if it asks for it
 */
export function execPlugin(
  exec: Exec,
  program: string,
  cluster: object,
): (afterRefusal: boolean) => Promise<Credentials> {
  let answer: Answer | undefined
  return async (afterRefusal) => {
    if (!answer || afterRefusal || Date.parse(answer.expirationTimestamp ?? '') <= Date.now())
      answer = await run(exec, program, cluster).catch((cause: unknown) => {
        throw new Error(`the kubeconfig's credential plugin ${exec.command} failed: ${messageOf(cause)}`, { cause })
      })
    const { token, clientCertificateData: cert, clientKeyData: key } = answer
    return { headers: token ? bearer(token) : {}, tls: cert ? { cert, key } : {} }
  }
}

async function run(exec: Exec, program: string, cluster: object): Promise<Answer> {
  const interactive = exec.interactiveMode !== 'Never' && process.stdin.isTTY === true
  const spec = { interactive, cluster: exec.provideClusterInfo ? cluster : undefined }
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  }
  // Its standard error is the user's, since that is where it asks them to sign in.
  const child = spawn(program, exec.args ?? [], { env, stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'] })
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'close')])
  if (code !== 0) throw new Error(signal ? `it was ended by ${signal}` : `it exited with code ${code}`)
  try {
    return answerSchema.parse(JSON.parse(output)).status
  } catch {
    // The parser's message would quote the credential.
    throw new Error('its output is not an ExecCredential')
  }
}
