const MAX_NAME_LENGTH = 63

/**
 * Fits a name into 63 characters. The excess comes off the end of the first variable part, then of the next, so the
 * fixed text survives. These names equal the Go operator's, which is how its children are found.
 */
export function shortened(fixed: TemplateStringsArray, ...parts: string[]): string {
  const whole = String.raw(fixed, ...parts)
  let excess = whole.length - MAX_NAME_LENGTH
  const cut = (part: string): string => {
    const kept = part.slice(0, Math.max(0, part.length - excess))
    excess -= part.length - kept.length
    return kept
  }
  return (excess > 0 ? String.raw(fixed, ...parts.map(cut)) : whole).replace(/^[^a-z\d]+|(?<![^a-z\d])[^a-z\d]+$/gi, '')
}

/** As `shortened`, and a valid DNS label. */
export function dnsName(fixed: TemplateStringsArray, ...parts: string[]): string {
  return shortened(fixed, ...parts)
    .toLowerCase()
    .replace(/[^a-z\d]/g, '-')
}
