import { dig } from 'keelson/kube'
import type { SourceSpec } from '../api/sources.ts'
import { download, type Get, jsonOf, withoutCredentials } from './download.ts'
import type { Remote } from './remote.ts'
import { getModel } from './url.ts'

/** @param site `https://grafana.com`, or a mirror of it */
export function grafanaComSource({ id, revision }: NonNullable<SourceSpec['grafanaCom']>, site: string): Remote {
  const revisions = new URL(`${site.replace(/(?<!\/)\/+$/, '')}/api/dashboards/${id}/revisions`)
  const file = (number: number): URL => new URL(`${revisions}/${number}/download`)
  const url = withoutCredentials(revision === undefined ? revisions : file(revision)).href
  return {
    url,
    host: revisions.host,
    path: ['spec', 'grafanaCom'],
    key: url,
    floating: revision === undefined,
    fetch: (signal, onAnswer) =>
      download(
        signal,
        async (get) => {
          const number = revision ?? (await highestRevision(get, revisions, id))
          return getModel(get, file(number), { subject: `revision ${number} of dashboard ${id}` })
        },
        { onAnswer },
      ),
  }
}

async function highestRevision(get: Get, url: URL, id: number): Promise<number> {
  const items = dig(jsonOf(await get(url), `the revisions of dashboard ${id}`), 'items')
  const numbers = (Array.isArray(items) ? items : []).map((item) => dig(item, 'revision')).filter(Number.isInteger)
  if (numbers.length === 0) throw new Error(`${url.host} lists no revision of dashboard ${id}`)
  return numbers.map(Number).reduce((a, b) => Math.max(a, b))
}
