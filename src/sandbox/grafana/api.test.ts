import { expect, it, onTestFinished, vi } from 'vitest'
import { startGrafana } from './grafana.fixture.ts'

const SAVE = 'POST /api/dashboards/db'
const uids = (items) => items.map(({ uid }) => uid)

it('lets only the admin in, but tells anyone its health', async () => {
  const { ok, status } = await startGrafana({ password: 'a:b', version: '12.0.0' })
  const admin = { authorization: `Basic ${btoa('admin:a:b')}` }
  expect(await ok('GET /api/health')).toEqual({ database: 'ok', version: '12.0.0' })
  expect(await status('GET /api/login/ping')).toBe(401)
  expect(await ok('GET /api/login/ping', undefined, admin)).toEqual({ message: 'Logged in' })
  expect(await ok('GET /api/frontend/settings', undefined, admin)).toMatchObject({
    buildInfo: { version: '12.0.0' },
    minRefreshInterval: '5s',
  })
})

it('refuses malformed requests', async () => {
  const { status } = await startGrafana()
  expect(await status('POST /api/folders', { title: 1 })).toBe(400)
  expect(await status('POST /api/folders')).toBe(400)
  expect(await status('POST /api/folders', { title: 'a' }, { 'content-type': 'text/plain' })).toBe(400)
  expect(await status('POST /api/folders', { title: 'a', uid: 'x'.repeat(41) })).toBe(400)
  expect(await status('GET /api/folders/%zz')).toBe(400)
  expect(await status('GET //api/folders')).toBe(404)
})

it('rewrites a dashboard as it saves it, and guards its version', async () => {
  const { ok, status } = await startGrafana({ version: '13.0.0' })
  await ok('POST /api/folders', { uid: 'f', title: 'F' })
  const dashboard = { id: null, uid: 'd', title: ' D ', refresh: '1s', version: 7, custom: null }
  const { id } = await ok(SAVE, { dashboard, folderUid: 'f' })
  expect(await ok('GET /api/dashboards/uid/d')).toEqual({
    dashboard: { id, uid: 'd', title: 'D', refresh: '5s', version: 1, custom: null },
    meta: expect.objectContaining({ folderUid: 'f', folderTitle: 'F' }),
  })
  expect(await status(SAVE, { dashboard })).toBe(412)
  expect(await status(SAVE, { dashboard: { ...dashboard, id: 999 }, overwrite: true })).toBe(404)
  expect(await status(SAVE, { dashboard, folderUid: 'absent', overwrite: true })).toBe(400)
  expect(await status(SAVE, { dashboard: {} })).toBe(400)
  expect(await ok(SAVE, { dashboard, overwrite: true })).toMatchObject({ id, version: 2, folderUid: '' })
  await ok('DELETE /api/dashboards/uid/d')
  expect(await status('DELETE /api/dashboards/uid/d')).toBe(404)
})

it('searches and lists one level, in pages', async () => {
  const { ok, status } = await startGrafana()
  await ok('POST /api/folders', { uid: 'top', title: 'Top' })
  await ok('POST /api/folders', { uid: 'sub', title: 'Sub', parentUid: 'top' })
  for (const [uid, folderUid] of Object.entries({ c: 'top', b: 'sub', a: '' }))
    await ok(SAVE, { dashboard: { uid, title: `Board ${uid}` }, folderUid })
  const search = async (query) => uids(await ok(`GET /api/search?${query}`))
  expect(await search('type=dash-db&limit=2&page=2')).toEqual(['c'])
  expect(await search('folderUIDs=top')).toEqual(['sub', 'c'])
  expect(await search('folderUIDs=general&folderUIDs=sub&query=BOARD')).toEqual(['a', 'b'])
  expect(await search('dashboardUIDs=b')).toEqual(['b'])
  expect(await status('GET /api/search?limit=5001')).toBe(422)
  expect(uids(await ok('GET /api/folders'))).toEqual(['top'])
  expect(uids(await ok('GET /api/folders?parentUid=top'))).toEqual(['sub'])
})

it('keeps folders a tree, and deletes one with all that it holds', async () => {
  const { ok, status } = await startGrafana()
  await ok('POST /api/folders', { uid: 'a', title: 'A' })
  await ok('POST /api/folders', { uid: 'b', title: 'B' })
  expect(await status('POST /api/folders', { uid: 'a', title: 'Again' })).toBe(409)
  expect(await status('POST /api/folders', { title: 'C', parentUid: 'absent' })).toBe(404)
  await ok('POST /api/folders/b/move', { parentUid: 'a' })
  expect(await status('POST /api/folders/a/move', { parentUid: 'b' })).toBe(400)
  expect(await status('PUT /api/folders/b', { title: 'New' })).toBe(412)
  await ok('PUT /api/folders/b', { title: 'New', overwrite: true })
  expect(await ok('GET /api/folders/b')).toMatchObject({ title: 'New', parentUid: 'a', parents: [{ uid: 'a' }] })
  await ok(SAVE, { dashboard: { title: 'D' }, folderUid: 'b' })
  expect(await ok('GET /api/folders/a/counts')).toEqual({
    folders: 1,
    dashboards: 1,
    library_elements: 0,
    alertrules: 0,
  })
  await ok('DELETE /api/folders/a')
  expect(await ok('GET /api/search')).toEqual([])
})

it('replaces default permissions, and shows inherited ones', async () => {
  const { ok, status } = await startGrafana()
  await ok('POST /api/folders', { uid: 'a', title: 'A' })
  await ok('POST /api/folders', { uid: 'b', title: 'B', parentUid: 'a' })
  expect(await ok('GET /api/folders/a/permissions')).toMatchObject([
    { userId: 1, permission: 4 },
    { role: 'Editor', permission: 2 },
    { role: 'Viewer', permission: 1 },
  ])
  await ok('POST /api/folders/a/permissions', { items: [{ teamId: 3, permission: 2 }] })
  expect(await ok('GET /api/folders/b/permissions')).toMatchObject([
    { teamId: 3, userId: 0, inherited: true },
    { userId: 1, inherited: false },
  ])
  expect(
    await status('POST /api/folders/a/permissions', { items: [{ teamId: 3, role: 'Viewer', permission: 1 }] }),
  ).toBe(400)
})

it('shares a dashboard once, and makes it the home page', async () => {
  const { ok, status } = await startGrafana()
  const path = '/api/dashboards/uid/d/public-dashboards'
  await ok(SAVE, { dashboard: { uid: 'd', title: 'D' } })
  expect(await status(`POST ${path}`, { accessToken: 'short' })).toBe(400)
  const { accessToken } = await ok(`POST ${path}`, { uid: 's', isEnabled: true, annotationsEnabled: true })
  expect(await status(`POST ${path}`, {})).toBe(400)
  await ok(`PATCH ${path}/s`, { isEnabled: false, accessToken: '0'.repeat(32) })
  expect(await ok(`GET ${path}`)).toMatchObject({
    accessToken,
    isEnabled: false,
    annotationsEnabled: true,
    share: 'public',
  })
  await ok(`DELETE ${path}/s`)
  expect(await status(`GET ${path}`)).toBe(404)

  await ok('PUT /api/org/preferences', { theme: 'dark' })
  await ok('PATCH /api/org/preferences', { homeDashboardUID: 'd' })
  expect(await ok('GET /api/org/preferences')).toEqual({ theme: 'dark', homeDashboardUID: 'd' })
  await ok('PUT /api/org/preferences', { homeDashboardUID: 'd' })
  expect(await ok('GET /api/org/preferences')).toEqual({ homeDashboardUID: 'd' })
  expect(await status('PATCH /api/org/preferences', { homeDashboardUID: 'absent' })).toBe(404)
})

it("hides a datasource's secrets, and keeps some of what an update omits", async () => {
  const { ok, status } = await startGrafana()
  const base = { uid: 'a', name: 'A b', type: 'loki', access: 'proxy' }
  const secureJsonData = { kept: 'hush', cleared: 'hush' }
  await ok('POST /api/datasources', { ...base, url: 'http://a', user: 'me', secureJsonData })
  expect(await status('POST /api/datasources', { ...base, uid: 'b' })).toBe(409)
  expect(await status('POST /api/datasources', { name: 'B', type: 'loki' })).toBe(400)
  await ok('PUT /api/datasources/uid/a', { ...base, version: 1, isDefault: true, secureJsonData: { cleared: '' } })
  expect(await status('PUT /api/datasources/uid/a', { ...base, version: 1 })).toBe(409)
  const read = await ok('GET /api/datasources/name/A%20b')
  expect(await ok('GET /api/datasources/uid/a')).toEqual(read)
  expect(read).toMatchObject({ url: 'http://a', user: '', jsonData: {}, version: 2, isDefault: true })
  expect(read.secureJsonFields).toEqual({ kept: true })

  await ok('POST /api/datasources', { ...base, uid: 'b', name: 'B', isDefault: true })
  const listed = await ok('GET /api/datasources')
  expect(listed).toMatchObject([{ isDefault: false }, { isDefault: true }])
  expect(JSON.stringify([read, listed])).not.toContain('hush')
  await ok('DELETE /api/datasources/uid/a')
  expect(await status('GET /api/datasources/uid/a')).toBe(404)
})

it('versions library panels, and keeps those in use', async () => {
  const { ok, status } = await startGrafana()
  await ok('POST /api/folders', { uid: 'f', title: 'F' })
  const panel = { kind: 1, uid: 'p', name: 'P', folderUid: 'f', model: { type: 'text' } }
  await ok('POST /api/library-elements', panel)
  expect(await status('POST /api/library-elements', { ...panel, uid: 'q' })).toBe(400)
  expect(await status('PATCH /api/library-elements/p', { ...panel, version: 2 })).toBe(412)
  await ok('PATCH /api/library-elements/p', { ...panel, model: { title: 'T' }, version: 1 })
  expect((await ok('GET /api/library-elements/p')).result.model).toEqual({ title: 'T', type: 'text', description: '' })
  expect((await ok('GET /api/library-elements?folderFilterUIDs=f')).result).toMatchObject({
    totalCount: 1,
    perPage: 100,
  })
  expect((await ok('GET /api/library-elements?folderFilterUIDs=general')).result.elements).toEqual([])

  await ok(SAVE, { dashboard: { uid: 'd', title: 'D', panels: [{ panels: [{ libraryPanel: { uid: 'p' } }] }] } })
  expect((await ok('GET /api/library-elements/p/connections')).result).toMatchObject([{ connectionUid: 'd' }])
  expect(await status('DELETE /api/library-elements/p')).toBe(403)
  expect(await status('DELETE /api/folders/f')).toBe(403)
  await ok('DELETE /api/dashboards/uid/d')
  expect(await status('DELETE /api/library-elements/p')).toBe(200)
})

it("honours a token within its account's role, until it is disabled, expired or deleted", async () => {
  const { ok, status } = await startGrafana()
  const { id } = await ok('POST /api/serviceaccounts', { name: 'My bot' })
  expect(await status('POST /api/serviceaccounts', { name: 'my-bot' })).toBe(400)
  const account = `/api/serviceaccounts/${id}`
  const brief = await ok(`POST ${account}/tokens`, { name: 'brief', secondsToLive: 60 })
  const lasting = await ok(`POST ${account}/tokens`, { name: 'lasting' })
  const write = ({ key }) => status('POST /api/folders', { title: 'F' }, { authorization: `Bearer ${key}` })
  expect(await write(brief)).toBe(403)
  await ok(`PATCH ${account}`, { role: 'Editor', isDisabled: true })
  expect(await write(brief)).toBe(401)
  await ok(`PATCH ${account}`, { isDisabled: false })
  expect(await write(brief)).toBe(200)

  vi.setSystemTime(Date.now() + 61_000)
  onTestFinished(() => void vi.useRealTimers())
  expect([await write(brief), await write(lasting)]).toEqual([401, 200])
  expect(await ok(`GET ${account}/tokens`)).toMatchObject([{ hasExpired: true }, { expiration: null }])
  await ok(`DELETE ${account}/tokens/${lasting.id}`)
  expect(await write(lasting)).toBe(401)
  expect((await ok('GET /api/serviceaccounts/search?query=bot')).serviceAccounts).toMatchObject([{ id, tokens: 1 }])
  await ok(`DELETE ${account}`)
  expect(await status(`GET ${account}`)).toBe(404)
})

it('serves objects under /apis, with discovery and conflicts', async () => {
  const { ok, status } = await startGrafana()
  const apiVersion = 'playlist.grafana.app/v0alpha1'
  const path = `/apis/${apiVersion}/namespaces/default/playlists`
  expect((await ok('GET /apis')).groups[0].versions).toContainEqual({ groupVersion: apiVersion, version: 'v0alpha1' })
  expect((await ok(`GET /apis/${apiVersion}`)).resources).toMatchObject([{ name: 'playlists', kind: 'Playlist' }])
  const playlist = { apiVersion, kind: 'Playlist', metadata: { name: 'p', labels: { a: 'b' } }, spec: { title: 'P' } }
  const created = await ok(`POST ${path}`, playlist)
  expect(created).toMatchObject(playlist)
  expect(await status(`POST ${path}`, playlist)).toBe(409)
  expect([await status(`PUT ${path}/p`, created), await status(`PUT ${path}/p`, created)]).toEqual([200, 409])
  expect(await status(`GET ${path.replace('default', 'other')}/p`)).toBe(403)
  await ok(`DELETE ${path}/p`)
  expect((await ok(`GET ${path}`)).items).toEqual([])
})

it('shows the same folders and dashboards under /api and /apis', async () => {
  const { ok, status } = await startGrafana()
  const apiVersion = 'dashboard.grafana.app/v2beta1'
  const folder = '/apis/folder.grafana.app/v1beta1/namespaces/default/folders/f'
  await ok('POST /api/folders', { uid: 'f', title: 'F' })
  const metadata = { name: 'd', annotations: { 'grafana.app/folder': 'f' } }
  await ok(`POST /apis/${apiVersion}/namespaces/default/dashboards`, {
    apiVersion,
    kind: 'Dashboard',
    metadata,
    spec: { title: 'D' },
  })
  expect(uids(await ok('GET /api/search?folderUIDs=f'))).toEqual(['d'])
  expect((await ok(`GET ${folder}`)).spec.title).toBe('F')
  expect(await status(`DELETE ${folder}`)).toBe(400)
})

it('refuses too quick a refresh from 13.1, and blocks a user after five wrong passwords', async () => {
  const { status } = await startGrafana()
  expect(await status(SAVE, { dashboard: { title: 'D', refresh: '1s' } })).toBe(400)
  for (let count = 0; count < 5; count++) {
    expect(await status('GET /api/user')).toBe(200)
    await status('GET /api/user', undefined, { authorization: `Basic ${btoa('admin:wrong')}` })
  }
  expect(await status('GET /api/user')).toBe(401)
})
