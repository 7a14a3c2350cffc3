import type { IncomingMessage, ServerResponse } from 'node:http'
import type { z } from 'zod'
import { messageOf } from '../../kube/errors.ts'
import { formatPath } from '../../kube/json.ts'
import { addDefaultReceiver } from './alerting/contact-points.ts'
import { Refusal, Reply, refuse } from './api/call.ts'
import { holderOfToken } from './api/service-accounts.ts'
import { Database, ROLES, type User } from './database.ts'
import { findRoute, roleNeeded } from './routes.ts'

export interface GrafanaOptions {
  /** The admin's name. Default: admin. */
  user?: string
  /** Default: admin. */
  password?: string
  version?: string
  /** The role of whoever is not signed in. Default: they are refused. */
  anonymous?: User['role']
}

export const DEFAULT_VERSION = '13.1.3'
const MAX_BODY_MIB = 64
const MAX_FAILED_SIGN_INS = 5
const FAILURES_COUNT_FOR_MS = 5 * 60_000

/**
 * Grafana's HTTP API, from memory. It fills in, rewrites and refuses what the real one does, since a client that
 * compares what it reads with what it wrote has to cope with that.
 *
 * @example
 * const grafana = new SimulatedGrafana({ password: 'secret' })
 * createServer((request, response) => grafana.handle(request, response)).listen(0, '127.0.0.1')
 */
export class SimulatedGrafana {
  readonly #db: Database
  readonly #admin: User
  readonly #anonymous?: User
  #password: string
  /** When the admin's name came with a wrong password. */
  readonly #failures: number[] = []

  constructor({ user = 'admin', password = 'admin', version = DEFAULT_VERSION, anonymous }: GrafanaOptions = {}) {
    this.#db = new Database(version)
    this.#admin = { id: 1, login: user, role: 'Admin' }
    this.#password = password
    this.#anonymous = anonymous && { id: 0, login: '', role: anonymous }
    addDefaultReceiver(this.#db)
  }

  /** Carries on with the same data, as another version. */
  upgrade(version: string): void {
    this.#db.version = version
  }

  /** As the admin does in the UI. */
  changePassword(password: string): void {
    this.#password = password
  }

  /** Never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { status, body } = await this.#answer(request).catch((error: unknown) =>
      error instanceof Refusal ? error.reply : new Reply(500, { message: messageOf(error) }),
    )
    response
      .writeHead(status, { 'content-type': 'application/json' })
      .end(Buffer.isBuffer(body) ? body : JSON.stringify(body))
  }

  async #answer(request: IncomingMessage): Promise<Reply> {
    const { method = 'GET', url = '/', headers } = request
    const { pathname, searchParams } = new URL(url.startsWith('/') ? `http://grafana${url}` : url)
    const text = await readBody(request)
    if (pathname === '/api/health') return new Reply(200, { database: 'ok', version: this.#db.version })

    const user = this.#authenticate(headers.authorization)
    const { handler, params } = findRoute(method, pathname)
    const role = roleNeeded(method, pathname)
    if (ROLES.indexOf(user.role) < ROLES.indexOf(role)) refuse(403, `Access denied: this needs the role ${role}`)
    const result = handler(this.#db, {
      user,
      query: searchParams,
      // Grafana looks only at whether the header is there, so `false` counts too.
      provenance: 'x-disable-provenance' in headers ? '' : 'api',
      param: (name) => orBadRequest(() => decodeURIComponent(params[name] ?? '')),
      body: (schema) => parseBody(schema, text, headers['content-type']),
    })
    return result instanceof Reply ? result : new Reply(200, result)
  }

  #authenticate(authorization = ''): User {
    const [scheme, credentials = ''] = authorization.split(' ')
    if (scheme === 'Bearer')
      return holderOfToken(this.#db, credentials) ?? this.#anonymous ?? refuse(401, 'Invalid API key')
    if (scheme !== 'Basic') return this.#anonymous ?? refuse(401, 'Unauthorized')
    return (
      this.#signIn(Buffer.from(credentials, 'base64').toString()) ??
      this.#anonymous ??
      refuse(401, 'Invalid username or password')
    )
  }

  /** A blocked user gets the same answer as a wrong password. */
  #signIn(login: string): User | undefined {
    const recent = this.#failures.filter((at) => at > Date.now() - FAILURES_COUNT_FOR_MS)
    if (recent.length >= MAX_FAILED_SIGN_INS || !login.startsWith(`${this.#admin.login}:`)) return undefined
    if (login === `${this.#admin.login}:${this.#password}`) return this.#admin
    this.#failures.push(Date.now())
    return undefined
  }
}

async function readBody(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length
    if (size > MAX_BODY_MIB * 2 ** 20) refuse(413, `the request is larger than ${MAX_BODY_MIB} MiB`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}

function parseBody<Schema extends z.ZodType>(schema: Schema, text: string, contentType = ''): z.output<Schema> {
  if (!contentType.startsWith('application/json')) refuse(400, 'bad request data: the content type is not JSON')
  const result = schema.safeParse(orBadRequest(() => JSON.parse(text)))
  if (result.success) return result.data
  const faults = result.error.issues.map(({ path, message }) => `${formatPath(path.map(String))}: ${message}`)
  refuse(400, `bad request data: ${faults.join('; ')}`)
}

/** The parser's own message is left out, since it would quote the input, secrets and all. */
function orBadRequest<T>(parse: () => T): T {
  try {
    return parse()
  } catch {
    refuse(400, 'bad request data')
  }
}
