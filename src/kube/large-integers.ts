/**
 * Kubernetes stores integers of 64 bits, and a JavaScript number keeps 53. One that would lose digits is carried as text
 * behind a mark, which survives every copy and hash, and is a number again wherever JSON or YAML is written.
 */

/** Half of a surrogate pair. Go writes none, so no text from the cluster can pass for a number. */
const MARK = '\ud800'
const WRITTEN_MARK = '\\ud800'

/** The digits come first and are spelt out, which lets the search skip ahead. */
const MAY_HAVE_ONE = new RegExp(`${'\\d'.repeat(16)}(?<=(?:^|[:,[])\\s*-?\\d{16})`)
const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g
const MARKED = /(?<!\\)"\\ud800(-?[1-9]\d*)"(?!:)/g

/** The form in which an integer is carried, if a number would change its digits and 64 bits would not. */
export function markedInteger(integer: bigint): string | undefined {
  return String(Number(integer)) !== String(integer) && BigInt.asIntN(64, integer) === integer
    ? MARK + integer
    : undefined
}

/** The integer that a value carries, if it is one of those. */
export function largeInteger(value: unknown): bigint | undefined {
  return typeof value === 'string' && /^\ud800-?\d+$/.test(value) ? BigInt(value.slice(1)) : undefined
}

/**
 * As `JSON.parse`, but an integer of up to 64 bits keeps its digits. One past 2^53 is opaque until `toJson` or `toYaml`
 * writes it.
 *
 * @example toJson(parseJson('[9223372036854775807]')) // '[9223372036854775807]'
 */
export function parseJson<T = unknown>(text: string): T {
  if (!MAY_HAVE_ONE.test(text)) return JSON.parse(text)
  return JSON.parse(
    text.replace(TEXT_OR_NUMBER, (token) =>
      /^-?[1-9]\d{15,18}$/.test(token) && markedInteger(BigInt(token)) ? `"${WRITTEN_MARK}${token}"` : token,
    ),
  )
}

/**
 * As `JSON.stringify`, for a value that has come from the cluster, a file or `parseJson`. Large integers keep their digits.
 *
 * @example const body = toJson(spec)
 */
export function toJson(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, null, indent)
  return text.includes(WRITTEN_MARK) ? text.replace(MARKED, '$1') : text
}

/** With the nearest number in place of each large integer, for checks of type. It is the same value if it has none. */
export function rounded<T>(value: T): T {
  const text = JSON.stringify(value)
  const unmarked = text?.replace(MARKED, '$1')
  return unmarked === text ? value : JSON.parse(unmarked)
}
