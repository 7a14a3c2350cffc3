import { createHash } from 'node:crypto'
import { dig } from 'keelson/kube'
import * as z from 'zod'
import { bodyOf, type Get, type GetOptions, jsonOf, onward, type Page } from '../download.ts'
import type { Reference } from './reference.ts'

const MAX_MANIFEST_BYTES = 4 * 2 ** 20
const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
]
const DIGEST = /^(sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128})$/

const descriptor = z.object({
  mediaType: z.string().default(''),
  digest: z.string().regex(DIGEST),
  annotations: z.record(z.string(), z.string()).nullish(),
  platform: z.object({ os: z.string().optional() }).nullish(),
})
const manifest = z.object({ layers: z.array(descriptor).nullish(), manifests: z.array(descriptor).nullish() })

export type Descriptor = z.infer<typeof descriptor>

/** Pulls from one repository. It signs in when the registry asks, and checks all content against its digest. */
export class Registry {
  readonly #get: Get
  readonly #reference: Reference
  readonly #login?: string
  #authorization?: string

  /** @param login a basic Authorization header */
  constructor(get: Get, reference: Reference, login?: string) {
    this.#get = get
    this.#reference = reference
    this.#login = login
  }

  async manifest(version: string): Promise<z.infer<typeof manifest>> {
    const subject = `the manifest ${version} of ${this.#reference.repository}`
    const headers = { Accept: MANIFEST_TYPES.join(', ') }
    const page = await this.#pull(`manifests/${version}`, { headers, maxBytes: MAX_MANIFEST_BYTES })
    const digest = DIGEST.test(version) ? version : String(page.headers['docker-content-digest'])
    if (DIGEST.test(digest)) verify(bodyOf(page, subject), digest, subject)
    const { data } = manifest.safeParse(jsonOf(page, subject))
    if (!data) throw new Error(`${subject} is not an OCI or Docker manifest`)
    return data
  }

  async blob({ digest }: Descriptor): Promise<Buffer> {
    const subject = `the layer ${digest}`
    return verify(bodyOf(await this.#pull(`blobs/${digest}`), subject), digest, subject)
  }

  async #pull(path: string, options?: GetOptions): Promise<Page> {
    const { origin, repository } = this.#reference
    const url = new URL(`/v2/${repository}/${path}`, origin)
    const page = await this.#get(url, { ...options, authorization: this.#authorization })
    // A store that the registry redirects to does not get to say where the password goes.
    if (page.status !== 401 || page.url.origin !== url.origin) return page
    const challenge = page.headers['www-authenticate'] ?? ''
    this.#authorization = /\bBearer\s/i.test(challenge) ? await this.#token(challenge) : this.#login
    const again = this.#authorization ? await this.#get(url, { ...options, authorization: this.#authorization }) : page
    if (again.status !== 401 || this.#login) return again
    throw new Error(`${origin.host} wants a login for ${repository}, and no pull Secret has one for that host`)
  }

  async #token(challenge: string): Promise<string> {
    const { origin, repository } = this.#reference
    const [realm, service] = [parameter(challenge, 'realm'), parameter(challenge, 'service')]
    if (!realm) throw new Error(`${origin.host} wants a token but does not say where to get one`)
    const url = onward(origin, realm)
    if (service) url.searchParams.set('service', service)
    url.searchParams.set('scope', `repository:${repository}:pull`)
    const page = await this.#get(url, { authorization: this.#login, maxBytes: MAX_MANIFEST_BYTES })
    const grant = jsonOf(page, `${this.#login ? 'a' : 'an anonymous'} token to pull ${repository}`)
    const token = dig(grant, 'token') || dig(grant, 'access_token')
    if (typeof token !== 'string') throw new Error(`${url.host} gave no token to pull ${repository}`)
    return `Bearer ${token}`
  }
}

function parameter(challenge: string, name: string): string | undefined {
  const bearer = challenge.slice(challenge.search(/\bBearer\s/i))
  const [, quoted, bare] = new RegExp(`[\\s,]${name}=(?:"([^"]*)"|([^\\s,]*))`, 'i').exec(bearer) ?? []
  return quoted ?? bare
}

function verify(content: Buffer, digest: string, subject: string): Buffer {
  const [algorithm = '', expected] = digest.split(':')
  if (createHash(algorithm).update(content).digest('hex') === expected) return content
  throw new Error(`${subject} does not match its digest`)
}
