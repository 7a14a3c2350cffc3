import { dig, isRecord, type StringMap } from 'keelson/kube'
import { Api } from '../../client/api.ts'
import { type GrafanaRequest, path } from '../../client/client.ts'

/** `folderUid` came with Grafana 8 (grafana/grafana#33991). An adopted instance keeps its image, by default a 6 or a 7. */
export function knowsFoldersById(version: string | undefined): boolean {
  return Number.parseInt(version ?? '', 10) < 8
}

/** For a Grafana that would ignore `folderUid`, and so move every dashboard that we save to the root. */
export class FolderIdApi extends Api {
  override async get<T>(address: string): Promise<T> {
    const answer = await super.get<T>(address)
    const meta = dig(answer, 'meta')
    // Such as /dashboards/f/UID/slug.
    if (isRecord(meta)) meta.folderUid ??= /\/dashboards\/f\/([^/]+)/.exec(String(meta.folderUrl))?.[1]
    return answer
  }

  override async write<T>(
    method: GrafanaRequest['method'],
    address: string,
    body?: unknown,
    headers?: StringMap,
  ): Promise<T> {
    const uid = dig(body, 'folderUid')
    if (!isRecord(body) || typeof uid !== 'string' || !uid) return super.write(method, address, body, headers)
    const { id: folderId } = await this.get<{ id: number }>(path`/api/folders/${uid}`)
    return super.write(method, address, { ...body, folderId }, headers)
  }
}
