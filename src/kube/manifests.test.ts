import { mkdirSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll, expect, it } from 'vitest'
import { temporaryDir } from '../../test/support/process.ts'
import { ManifestError, parseManifests, readManifests } from './manifests.ts'
import { toYaml } from './yaml.ts'

const dir = temporaryDir()
afterAll(dir.remove)

function file(name, content) {
  writeFileSync(join(dir.path, name), content)
  return join(dir.path, name)
}

const object = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { text: 'é\nb\n' } })
const yaml = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  text: |\n    é\n    b\n`
const both = [object('a'), object('b')]

it.each([
  ['two documents', `${yaml('a')}---\n${yaml('b')}`],
  ['empty documents and comments', `---\n# nothing\n---\n${yaml('a')}--- # next\n${yaml('b')}...\n---\n`],
  ['CRLF and a byte order mark', `\ufeff${yaml('a')}---\n${yaml('b')}`.replaceAll('\n', '\r\n')],
  ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: both })],
  ['JSON indented with tabs', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: both }, null, '\t')],
  ['JSON objects one after another', both.map((item) => JSON.stringify(item, null, 2)).join('\n')],
])('reads %s', async (_, content) => {
  expect((await readManifests([file('input.yaml', content)])).map((manifest) => manifest.object)).toEqual(both)
})

it("reads a folder's manifests in name order, and nothing else in it", async () => {
  mkdirSync(join(dir.path, 'folder'))
  file('folder/2.json', JSON.stringify(object('b')))
  file('folder/1.yml', yaml('a'))
  file('folder/README.md', '# no')
  expect((await readManifests([join(dir.path, 'folder')])).map((manifest) => manifest.object)).toEqual(both)
})

it('locates a field inside a List', () => {
  const [, second] = parseManifests(
    'apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A, metadata: {name: a}}\n- apiVersion: v1\n  kind: B\n  metadata: {name: b}\n',
    'f.yaml',
  )
  expect(second.locate(['metadata', 'name'])).toBe('f.yaml:7')
})

it.each([
  ['just text', 'f.yaml:1: expected a Kubernetes object'],
  [`${yaml('a')}---\nkind: Secret\n`, 'f.yaml:10: apiVersion is missing'],
  ['apiVersion: v1\nkind: Secret\nmetadata: {}', 'f.yaml:3: metadata.name is missing'],
  [yaml('2024'), 'f.yaml:4: metadata.name must be text'],
])('names the mistake in %j', (text, message) => {
  expect(() => parseManifests(text, 'f.yaml')).toThrow(message)
})

it('refuses what is not UTF-8, and what is over the limit', async () => {
  await expect(readManifests([file('wide.yaml', Buffer.from(`\ufeff${yaml('a')}`, 'utf16le'))])).rejects.toThrow(
    'not UTF-8',
  )
  const huge = file('huge.yaml', '')
  truncateSync(huge, 65 * 2 ** 20)
  await expect(readManifests([huge])).rejects.toThrow('limit of 64 MiB')
})

it('tells a missing file from a wrong one', async () => {
  const error = await readManifests([join(dir.path, 'absent.yaml')]).catch((thrown) => thrown)
  expect(error.message).toContain('absent.yaml: no such file')
  expect(error).not.toBeInstanceOf(ManifestError)
})

it('finds the same objects, each at its own line, as YAML documents, as a List and as a stream of JSON', () => {
  const data = fc.dictionary(fc.string(), fc.oneof(fc.string(), fc.constantFrom('\n---\n', '}\n{', '...')))
  const objectsOf = (all) =>
    all.map((data, n) => ({ apiVersion: 'v1', kind: 'Other', metadata: { name: `name-${n}` }, data }))
  fc.assert(
    fc.property(fc.array(data, { minLength: 1, maxLength: 4 }).map(objectsOf), (items) => {
      const texts = [
        items.map(toYaml).join('---\n'),
        toYaml({ apiVersion: 'v1', kind: 'List', items }),
        items.map((item) => JSON.stringify(item, null, 2)).join('\n'),
      ]
      for (const text of texts) {
        const manifests = parseManifests(text, 'f')
        expect(JSON.stringify(manifests.map(({ object }) => object))).toBe(JSON.stringify(items))
        for (const { object, locate } of manifests)
          expect(text.split('\n')[locate(['metadata', 'name']).slice(2) - 1]).toContain(object.metadata.name)
      }
    }),
    { numRuns: 50 },
  )
})
