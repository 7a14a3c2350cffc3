/** The forms of Amazon S3's host names. */

/** The domains of the partitions beside the usual one, by how their regions' names start. */
const DOMAINS = {
  'cn-': 'amazonaws.com.cn',
  'eusc-': 'amazonaws.eu',
  'us-iso-': 'c2s.ic.gov',
  'us-isob-': 'sc2s.sgov.gov',
  'us-isof-': 'csp.hci.ic.gov',
  'eu-isoe-': 'cloud.adc-e.uk',
}

export const AWS_DOMAIN = 'amazonaws.com'

/** The region may follow the service after a dash, as in `s3-fips-us-gov-west-1`. */
const REGION = /(?:^|-)((?:[a-z]{2}|eusc)-(?:[a-z]+-){1,2}\d+)$/

export interface AwsHost {
  /** A bucket's name is unique within it. GovCloud has the usual domain, and buckets of its own. */
  partition: string
  domain: string
  /** Absent from a global endpoint, such as s3.amazonaws.com. */
  region?: string
  /** False for one bucket's own address, a website, and the API for managing S3. */
  servesBuckets: boolean
}

export function regionalHost(region: string): string {
  const [, domain = AWS_DOMAIN] = Object.entries(DOMAINS).find(([start]) => region.startsWith(start)) ?? []
  return `s3.${region}.${domain}`
}

/** Undefined for any other host, which includes a store of one's own behind a load balancer of AWS. */
export function awsHost(hostname: string): AwsHost | undefined {
  const domain = [AWS_DOMAIN, ...Object.values(DOMAINS)].find((candidate) => hostname.endsWith(`.${candidate}`))
  const labels = domain ? hostname.slice(0, -domain.length - 1).split('.') : []
  const at = labels.findLastIndex((label) => /^s3(express)?(-|$)/.test(label))
  const service = labels[at]
  if (!domain || !service || labels.includes('elb')) return undefined
  const region = labels.slice(at).flatMap((label) => REGION.exec(label)?.[1] ?? [])[0]
  const mayHavePrefix =
    labels.at(-1) === 'vpce' ? /^(bucket|accesspoint)$/.test(labels[0] ?? '') : service === 's3-outposts'
  return {
    partition: region?.startsWith('us-gov-') ? `gov.${domain}` : domain,
    domain,
    region,
    servesBuckets: (at === 0 || mayHavePrefix) && !/^s3-(website|control)/.test(service),
  }
}
