/** Written so that both JavaScript and the API server's RE2 accept it. */
const QUANTITY_PATTERN = /^([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$/

const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }

/**
 * The value of a quantity such as `1.5Gi` or `250m`, or undefined if the text is not one.
 *
 * @example parseQuantity('1.5Ki') // 1536
 */
export function parseQuantity(quantity: string | number): number | undefined {
  if (typeof quantity === 'number') return quantity
  const [, digits, suffix = ''] = QUANTITY_PATTERN.exec(quantity) ?? []
  if (digits === undefined) return undefined
  if (suffix.endsWith('i')) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(suffix.charAt(0)) + 1)
  // Going through the exponent notation rounds once, where multiplying by 0.001 would round twice.
  return Number(suffix in DECIMAL_EXPONENTS ? `${digits}e${DECIMAL_EXPONENTS[suffix]}` : digits + suffix)
}
