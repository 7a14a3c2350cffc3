/** No answer came. The message stays the same from one try to the next and contains no secret, so it can go in a status. */
export class Unreachable extends Error {
  override readonly name = 'Unreachable'

  constructor(url: URL, cause: unknown, proxy?: URL) {
    super(`cannot reach ${url.host}${proxy ? ` through the proxy ${proxy.host}` : ''}: ${describe(cause)}`, { cause })
  }
}

/** A server answered, and the answer was no. */
export class BadAnswer extends Error {
  override readonly name: string = 'BadAnswer'
  readonly code: number

  constructor(code: number, message: string) {
    super(message)
    this.code = code
  }
}

/** Somebody else has just changed the same thing, so the next attempt starts from another state. */
export class LostRace extends Error {
  override readonly name = 'LostRace'
}

/** The operator has no room for this answer at present. */
export class Busy extends Error {
  override readonly name = 'Busy'
}

/** Whether a failure may end with nobody's help, as when a server or the cluster is down, slow or busy. */
export function isOutage(error: unknown): boolean {
  if (error instanceof BadAnswer) return error.code >= 500 || [408, 429].includes(error.code)
  if (error instanceof LostRace || error instanceof Busy) return true
  if (!(error instanceof Error)) return false
  const isOfCluster = error.name === 'ApiError' || 'syscall' in error
  return error instanceof Unreachable || error.name === 'TimeoutError' || isOfCluster || isOutage(error.cause)
}

export class TooLarge extends Error {
  override readonly name = 'TooLarge'

  constructor(url: URL, maxBytes: number) {
    super(`the answer from ${url.host} is larger than the limit of ${formatBytes(maxBytes)}`)
  }
}

export function formatBytes(bytes: number): string {
  return bytes % 2 ** 20 ? `${bytes} bytes` : `${bytes / 2 ** 20} MiB`
}

const UNTRUSTED = 'its TLS certificate is not signed by a trusted CA'
const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was closed before the answer was complete',
  EPIPE: 'the connection was closed before the answer was complete',
  ETIMEDOUT: 'the connection timed out',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
  ENOTFOUND: 'the name does not resolve',
  EAI_AGAIN: 'the name server does not answer',
  ERR_INVALID_CHAR: 'the value of a header or a token contains a line break or another character that HTTP forbids',
  ERR_INVALID_HTTP_TOKEN: 'the name of a header contains a character that HTTP forbids',
  EPROTO: 'the TLS handshake failed',
  ERR_SSL_WRONG_VERSION_NUMBER: 'the TLS handshake failed',
  ERR_TLS_CERT_ALTNAME_INVALID: 'its TLS certificate is for another name',
  CERT_HAS_EXPIRED: 'its TLS certificate has expired',
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
}

/** Node's own messages contain resolved addresses and OpenSSL's thread ids, which change. Its codes do not. */
function describe(cause: unknown): string {
  const { code, message } = cause as NodeJS.ErrnoException
  if (typeof code !== 'string') return message
  if (code.startsWith('HPE_')) return 'its answer is not HTTP'
  return CAUSES[code] ?? (/SSL|TLS|CERT/.test(code) ? `TLS failed with ${code}` : code)
}
