export interface Login {
  username: string
  password: string
}

export interface RemoteSource {
  repo: string
  name: string
  /** A version or a range. Absent means the newest. */
  version?: string
  login?: Login
}

/** `path` is a folder or an archive. */
export type ChartSource = RemoteSource | { path: string }

/** A chart is kept in memory whole, so that nothing that happens to its source changes a later render. */
export interface Chart {
  name: string
  version: string
  archive: Buffer
  digest: string
}

export function isExactVersion(version = ''): boolean {
  return /^v?\d+\.\d+\.\d+(?:[-+][-+.\w]+)?$/.test(version)
}

/** It never quotes the address, which may contain a password. */
export function repoMistake(repo: string): string | undefined {
  if (!/^(?:https?|oci):\/\/[^\s/]\S*$/.test(repo) || !URL.canParse(repo))
    return 'must be an address that starts with https://, http:// or oci://'
  const { username, password } = new URL(repo)
  return username || password
    ? 'must not contain credentials: put them in the Secret that spec.chart.secret names'
    : undefined
}
