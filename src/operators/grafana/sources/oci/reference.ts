import { unresolvable } from '../text.ts'

export interface Reference {
  /** Where the registry's API is. */
  origin: URL
  repository: string
  /** The digest if there is one, else the tag. */
  version: string
  pinned: boolean
}

const REFERENCE =
  /^(?<host>[\w.-]+(:\d+)?)\/(?<repository>[a-z0-9][a-z0-9._-]*(\/[a-z0-9][a-z0-9._-]*)*)(:(?<tag>\w[\w.-]{0,127}))?(@(?<digest>sha256:[a-fA-F0-9]{64}))?$/

const DOCKER_HUB = 'registry-1.docker.io'

/** Docker Hub goes by three names, and only one of them serves the API. */
export function registryHost(host: string): string {
  const name = host.toLowerCase()
  return name === 'docker.io' || name === 'index.docker.io' ? DOCKER_HUB : name
}

export function parseReference(text: string, plainHttp = false): Reference {
  const { host = '', repository, tag, digest } = REFERENCE.exec(text.trim())?.groups ?? {}
  const origin = `${plainHttp ? 'http' : 'https'}://${registryHost(host)}`
  const version = digest?.toLowerCase() ?? tag
  if (!repository || !version || !URL.canParse(origin)) {
    throw unresolvable(
      ['spec', 'oci', 'reference'],
      'must be a registry, a lower-case repository and a tag or digest, as in registry.example/team/boards:v1',
    )
  }
  const official = registryHost(host) === DOCKER_HUB && !repository.includes('/')
  return {
    origin: new URL(origin),
    repository: official ? `library/${repository}` : repository,
    version,
    pinned: !!digest,
  }
}
