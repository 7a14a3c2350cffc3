import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { anchorOf } from '../../../scripts/reference/markdown.ts'
import { ROOT } from '../process.ts'

const FENCED = /^( *)(`{3,}|~{3,})(.*)\n([\s\S]*?)^ *\2 *$/gm
const CODE_SPAN = /(?<![\\`])(`+)(?!`)([\s\S]+?)(?<!`)\1(?!`)/g

export function manualPages() {
  const docs = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'))
  return ['README.md', ...docs.sort().map((name) => `docs/${name}`)].map(readPage)
}

export function readPage(path) {
  return parsePage(path, readFileSync(join(ROOT, path), 'utf8'))
}

/** A block's `options` are the words after its language: `run` is `{ run: true }`, and `exit=1` is `{ exit: '1' }`. */
export function parsePage(path, source) {
  const blocks = [...source.matchAll(FENCED)].map(({ 1: indent, 3: info, 4: body, index }) => {
    const [language, ...words] = info.trim().split(/ +/)
    return {
      at: `${path}:${source.slice(0, index).split('\n').length}`,
      language,
      options: Object.fromEntries(words.map((word) => word.split('=')).map(([name, value = true]) => [name, value])),
      text: body.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }
  })
  const prose = source.replace(FENCED, '')
  const words = prose.replace(CODE_SPAN, 'code')
  return {
    path,
    blocks,
    spans: [...prose.matchAll(CODE_SPAN)].map(({ 2: text }) => text.replace(/\s+/g, ' ')),
    links: [...words.matchAll(/(?<!\\)\]\(([^)\s]+)\)|^\[[^\]]+\]: (\S+)/gm)].map((match) => match[1] ?? match[2]),
    anchors: anchorsOf(prose),
    /** Code that is indented, or whose fence is never closed. */
    unfenced: prose.match(/(?<=\n\n) {4,}\S.*|^ *(```|~~~).*/gm) ?? [],
  }
}

function anchorsOf(prose) {
  const anchors = [...prose.matchAll(/^#+ (.+)$/gm)].map(({ 1: heading }) =>
    anchorOf(heading.replace(/\]\(.*?\)/g, '')),
  )
  return anchors.map((anchor, index) => {
    const repeats = anchors.slice(0, index).filter((earlier) => earlier === anchor).length
    return repeats > 0 ? `${anchor}-${repeats}` : anchor
  })
}
