import { dig, isRecord } from 'keelson/kube'
import { basicAuth } from '../../http/basic-auth.ts'
import { asCredential, type Value } from '../../values.ts'
import { unresolvable } from '../text.ts'
import { type Reference, registryHost } from './reference.ts'

export const PULL_SECRET = ['spec', 'oci', 'pullSecretRef']

/** The Authorization header that a Docker config has for a registry. Of several, the one nearest the repository wins. */
export function loginFor({ origin, repository }: Reference, config: Value): string | undefined {
  const entries = Object.entries(parseAuths(config)).flatMap(([address, entry]) => {
    const [host = '', ...steps] = address
      .replace(/^https?:\/\//, '')
      .replace(/(?<!\/)\/+$/, '')
      .split('/')
    if (registryHost(host).replace(/:443$/, '') !== origin.host) return []
    const covers = steps.every((step, index) => step === repository.split('/')[index])
    return [{ entry, nearness: covers ? steps.length : -1 }]
  })
  const entry = entries.sort((a, b) => b.nearness - a.nearness)[0]?.entry
  if (entry === undefined) return undefined
  const field = (name: string): string => {
    const value = dig(entry, name)
    return typeof value === 'string' ? value : ''
  }
  const pair = Buffer.from(field('auth'), 'base64').toString()
  const [username = '', ...rest] = pair.includes(':') ? pair.split(':') : [field('username'), field('password')]
  const password = rest.join(':').replace(/(?<![\r\n])[\r\n]+$/, '')
  if (username || password) return basicAuth(username, password)
  throw unresolvable(PULL_SECRET, `the Secret's entry for ${origin.host} has neither auth nor username and password`)
}

function parseAuths(config: Value): Record<string, unknown> {
  try {
    const auths = dig(JSON.parse(asCredential(config)), 'auths')
    if (isRecord(auths)) return auths
  } catch {
    // The parser's message would quote the Secret.
  }
  throw unresolvable(PULL_SECRET, "the Secret's .dockerconfigjson is not JSON with a map named auths")
}
