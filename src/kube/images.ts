/**
 * The parts of an image's name. A colon before the last slash belongs to the registry's port.
 *
 * @example parseImage('example.com:5000/app:1.2').tag // '1.2'
 */
export function parseImage(image: string): { repository: string; tag?: string; digest?: string } {
  const [reference = '', digest] = image.split('@')
  const [repository = '', tag] = reference.split(/:(?=[^:/]+$)/)
  return { repository, tag, digest }
}

/**
 * Whether two images are of one program, in whichever registries. It goes by the last part of the repository.
 *
 * @example isSameProgram('ghcr.io/shop/till:1', 'mirror.example.com/till:2') // true
 */
export function isSameProgram(a: string, b: string): boolean {
  return parseImage(a).repository.split('/').at(-1) === parseImage(b).repository.split('/').at(-1)
}

/**
 * Whether an image is a later version of the other's program. Tags compare by their numbers, if they start alike.
 *
 * @example isNewerImage('shop/till:0.10.0', 'shop/till:0.9.1') // true
 */
export function isNewerImage(image: string, other: string): boolean {
  const [mine, theirs] = [image, other].map((one) => /^v?(\D*)(\d.*)$/.exec(parseImage(one).tag ?? ''))
  if (!mine || !theirs || mine[1] !== theirs[1] || !isSameProgram(image, other)) return false
  const [numbers = [], others = []] = [mine, theirs].map(([, , rest = '']) =>
    /^[\d.-]*/.exec(rest)?.[0].match(/\d+/g)?.map(Number),
  )
  const index = numbers.findIndex((number, at) => number !== (others[at] ?? 0))
  return index >= 0 && Number(numbers[index]) > (others[index] ?? 0)
}
