import { expect, it } from 'vitest'
import { Pod } from '../../kube/kinds.ts'
import { cached, inShard, optional, viewed } from './watched-kinds.ts'

const view = ({ spec }) => spec
const QUALIFIERS = [
  optional,
  inShard,
  (kind) => viewed(kind, view),
  (kind) => cached(kind, { matchLabels: { a: 'b' } }),
]

const ordersOf = (items) =>
  items.length === 0
    ? [[]]
    : items.flatMap((first) => ordersOf(items.filter((item) => item !== first)).map((rest) => [first, ...rest]))

it('keeps what each qualifier says, in any order', () => {
  const kinds = ordersOf(QUALIFIERS).map((order) => order.reduce((kind, qualify) => qualify(kind), Pod))
  expect(kinds).toEqual(Array(24).fill({ ...Pod, optional: true, inShard: true, view, cachedBy: 'a=b' }))
})
