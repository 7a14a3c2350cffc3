import { BlockList, isIP, type LookupFunction } from 'node:net'

/** Link-local, then the metadata services of Alibaba, Azure and Oracle that live outside it. */
const IPV4 = ['169.254.0.0/16', '100.100.100.200/32', '168.63.129.16/32', '192.0.0.192/32']
/** Link-local, then the metadata services of AWS, Google, Oracle, Akamai and Scaleway. */
const IPV6 = [
  'fe80::/10',
  'fd00:ec2::/32',
  'fd20:ce::254/128',
  'fd00:c1::a9fe:a9fe/128',
  'fd00:a9fe:a9fe::1/128',
  'fd00:42::42/128',
]
/** The prefixes under which IPv6 carries an IPv4 address: mapped, compatible, translated, and the two of NAT64. */
const CARRIERS = ['::ffff:', '::', '::ffff:0:', '64:ff9b::', '64:ff9b:1::']
/** A proxy may resolve these although we cannot. */
const NAMES = new Set(['metadata.google.internal', 'metadata.goog'])

const forbidden = new BlockList()
for (const range of [...IPV4, ...IPV6]) {
  const [address = '', bits] = range.split('/')
  const carried = isIP(address) === 4
  forbidden.addSubnet(address, Number(bits), carried ? 'ipv4' : 'ipv6')
  for (const prefix of carried ? CARRIERS : []) forbidden.addSubnet(prefix + address, 96 + Number(bits), 'ipv6')
}

export class ForbiddenAddress extends Error {
  constructor() {
    super('link-local and cloud metadata addresses are refused')
  }
}

/**
 * Whether a host is where a node hands out its cloud credentials. It takes what `URL` or a resolver gives, which have
 * already turned decimal, octal and hex spellings into the usual one.
 */
export function isForbidden(host: string): boolean {
  const address = unbracketed(host).replace(/%.*/, '')
  const family = isIP(address)
  if (!family) return NAMES.has(address.toLowerCase().replace(/\.$/, ''))
  return forbidden.check(address, family === 4 ? 'ipv4' : 'ipv6')
}

/** The socket connects to the very answer that was checked, so a name cannot change its address in between. */
export function guarded(lookup: LookupFunction): LookupFunction {
  return (hostname, options, done) =>
    lookup(hostname, options, (error, found, family) => {
      if (error) return done(error, found, family)
      const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address)
      done(addresses.some(isForbidden) ? new ForbiddenAddress() : null, found, family)
    })
}

export function unbracketed(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, '$1')
}
