import { expect, it } from 'vitest'
import { FolderIdApi, knowsFoldersById } from './folder-ids.ts'

it('is for Grafana 7 and older', () => {
  expect(['6.5.1', '7.5.17', '8.0.0', '13.1.3', undefined].map(knowsFoldersById)).toEqual([
    true,
    true,
    false,
    false,
    false,
  ])
})

it("reads a folder's uid from its URL, and saves by its id", async () => {
  const answers = {
    '/api/dashboards/uid/in': { meta: { folderUrl: '/grafana/dashboards/f/ops-1/ops' } },
    '/api/dashboards/uid/root': { meta: { folderUrl: '' } },
    '/api/folders/ops-1': { id: 7 },
  }
  const api = new FolderIdApi({ request: async ({ path, body }) => answers[path] ?? body }, {})
  expect((await api.find('/api/dashboards/uid/in')).meta.folderUid).toBe('ops-1')
  expect((await api.find('/api/dashboards/uid/root')).meta.folderUid).toBeUndefined()
  const save = (folderUid) => api.write('POST', '/api/dashboards/db', { folderUid })
  expect([await save('ops-1'), await save('')]).toEqual([{ folderUid: 'ops-1', folderId: 7 }, { folderUid: '' }])
})
