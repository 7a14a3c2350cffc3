/** Tells buckets apart by what Loki's config says of them, whether we or the Go operator wrote it. */
import { dig, digestOf, isRecord, parseYaml } from 'keelson/kube'
import { awsHost, regionalHost } from './aws.ts'

export interface Location {
  /** Such as `s3/logs`. It stays the same under new credentials and a new endpoint. */
  name: string
  /** Equal for two stacks that use one bucket, however each spells its address. It fits in a label. */
  id: string
}

export interface Site {
  namespace: string
  /** For a config that leaves the account to a variable. */
  azureAccount?: string
}

/** As the Go operator and Keelson's first release have it in the config. */
export const AZURE_ACCOUNT_VARIABLE = `\${AZURE_STORAGE_ACCOUNT_NAME}`

const GOOGLE = 'storage.googleapis.com'
const ALIBABA = 'aliyuncs.com'

/** The first of these keys that has a value. */
type Field = (...keys: string[]) => string
type Parts = { name: string[]; id: string[] }

function alibaba(field: Field, { namespace }: Site): Parts {
  return { name: ['alibabacloud', field('bucket')], id: [serverOf(field('endpoint'), namespace), field('bucket')] }
}

/** By the key of each store's block. The Go operator's older releases use Loki's older clients, whose keys come second. */
const PARTS: Record<string, (field: Field, site: Site) => Parts> = {
  s3(field, { namespace }) {
    const bucket = field('bucket_name', 'bucketnames')
    const endpoint = field('endpoint', 's3') || regionalHost(field('region'))
    return { name: ['s3', bucket], id: [serverOf(endpoint, namespace), bucket] }
  },
  gcs: (field) => ({ name: ['gcs', field('bucket_name')], id: [GOOGLE, field('bucket_name')] }),
  azure(field, { azureAccount = '' }) {
    const account = field('account_name') === AZURE_ACCOUNT_VARIABLE ? azureAccount : field('account_name')
    const name = ['azure', account, field('container_name')]
    return { name, id: name }
  },
  swift(field, { namespace }) {
    const [project, container] = [field('project_id', 'project_name'), field('container_name')]
    // Without a project, the container is in the user's default one.
    const owner =
      field('project_id') || (project ? field('project_domain_id', 'project_domain_name') : field('user_id'))
    return {
      name: ['swift', project, container],
      id: [serverOf(field('auth_url'), namespace), field('region_name'), owner, project, container],
    }
  },
  alibaba,
  alibabacloud: alibaba,
}

/** @param stores the part of a config that has a block for one store */
export function locate(stores: unknown, site: Site): Location | undefined {
  for (const [key, partsOf] of Object.entries(PARTS)) {
    const block = dig(stores, key)
    if (!isRecord(block)) continue
    const field: Field = (...keys) => keys.map((one) => String(block[one] ?? '').trim()).find(Boolean) ?? ''
    const { name, id } = partsOf(field, site)
    return { name: name.filter(Boolean).join('/'), id: digestOf(id).slice(0, 32) }
  }
  return undefined
}

/** A config that cannot be read has none. */
export function locateInConfig(config: string | undefined, site: Site): Location | undefined {
  try {
    const storage = dig(parseYaml(config ?? ''), 'common', 'storage')
    return locate(dig(storage, 'object_store') ?? storage, site)
  } catch {
    return undefined
  }
}

export function azureAccountIn(name: string | undefined): string | undefined {
  return /^azure\/([^/]+)\//.exec(name ?? '')?.[1]
}

/** The realm in which a bucket's name is unique: a whole cloud, or one server. */
function serverOf(address: string, namespace: string): string {
  const authority = address.replace(/^\w+:\/\//, '')
  if (!URL.canParse(`http://${authority}`)) return address
  const { hostname, port } = new URL(`http://${authority}`)
  const host = hostname.replace(/\.$/, '')
  const cloud = awsHost(host)?.partition ?? [GOOGLE, ALIBABA].find((domain) => `.${host}`.endsWith(`.${domain}`))
  // A pod finds a bare name in its own namespace.
  const service = /^[^.:]+$/.test(host) ? `${host}.${namespace}` : host.replace(/^([^.]+\.[^.]+)\.svc(\..*)?$/, '$1')
  return cloud ?? (port && port !== '443' ? `${service}:${port}` : service)
}
