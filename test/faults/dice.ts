import { createHash } from 'node:crypto'

/** Random choices that follow from the labels alone. */
export function diceFor(...labels) {
  let throws = 0
  const fraction = () => createHash('sha256').update(`${labels} ${throws++}`).digest().readUInt32BE() / 2 ** 32
  return {
    chance: (odds) => fraction() < odds,
    below: (limit) => Math.floor(fraction() * limit),
    shuffle: (items) =>
      items
        .map((item) => [fraction(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  }
}
