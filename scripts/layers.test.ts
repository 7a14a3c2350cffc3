import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, it } from 'vitest'

/** Imports point down this list only. */
const LAYERS = ['testing', 'cli', 'sandbox', 'install', 'inspect', 'operators', 'runtime', 'kube']
const ENTRIES = { keelson: 'runtime', 'keelson/advanced': 'runtime', 'keelson/kube': 'kube', 'keelson/cli': 'cli' }

const SOURCES = new URL('../src/', import.meta.url)

const imports = readdirSync(SOURCES, { recursive: true })
  .filter((file) => /(?<!\.test|\.fixture)\.[jt]s$/.test(file))
  // Its imports are text, for the project that `init` makes.
  .filter((file) => file !== 'cli/project-files.ts')
  .flatMap((file) =>
    [...readFileSync(new URL(file, SOURCES), 'utf8').matchAll(/(?:from |import\(|import )'(\.[^']+|keelson[^']*)'/g)]
      .map(([, name]) => ({ file, name, target: name.startsWith('.') ? join(dirname(file), name) : ENTRIES[name] }))
      .filter(({ target }) => target !== '../package.json'),
  )

const layerOf = (path = '') => path.split('/')[0]
const operatorOf = (path) => /^operators\/(\w+)\//.exec(path)?.[1]

it.each([
  ['up the layers', ({ file, target }) => LAYERS.indexOf(layerOf(target)) < LAYERS.indexOf(layerOf(file))],
  ['out of a folder that is no layer', ({ file }) => !LAYERS.includes(layerOf(file))],
  [
    "from an operator past the package's entries, where a user could not follow",
    ({ file, name, target }) =>
      layerOf(file) === 'operators' && name.startsWith('.') && layerOf(target) !== 'operators',
  ],
  [
    "from one operator to another, but for the stack's to their kinds",
    ({ file, target }) =>
      operatorOf(file) &&
      ![undefined, operatorOf(file)].includes(operatorOf(target)) &&
      !(operatorOf(file) === 'stack' && target.includes('/api/')),
  ],
  [
    'from the library to a built-in operator',
    ({ file, target }) => layerOf(target) === 'operators' && layerOf(file) !== 'operators' && file !== 'cli/main.ts',
  ],
])('has no import that points %s', (_, isWrong) => {
  expect(imports.length).toBeGreaterThan(500)
  expect(imports.filter(isWrong).map(({ file, name }) => `${file}: ${name}`)).toEqual([])
})

// The stand-in for Grafana is left out: its database names the types of the handlers that use it.
it('has no circle of imports, not even of types', () => {
  const edges = imports.filter(({ file, name }) => name.startsWith('.') && !file.startsWith('sandbox/grafana/'))
  const targetsOf = (from) => edges.filter(({ file }) => file === from).map(({ target }) => target)
  const cleared = new Set()
  const circles = []
  function visit(file, chain) {
    if (chain.includes(file)) circles.push([...chain.slice(chain.indexOf(file)), file].join(' -> '))
    else if (!cleared.has(file)) for (const target of targetsOf(file)) visit(target, [...chain, file])
    cleared.add(file)
  }
  for (const { file } of edges) visit(file, [])
  expect(circles).toEqual([])
})
