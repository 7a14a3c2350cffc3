import { styleText } from 'node:util'

export type Style = Parameters<typeof styleText>[0]

/**
 * One line for standard output, in colour only on a terminal and without `NO_COLOR`. It may quote users' text, which
 * must not reach the terminal as control codes.
 */
export function styled(text: string, style?: Style): string {
  const printable = text.replace(/[^\P{Cc}\t]+/gu, ' ')
  return style ? styleText(style, printable, { stream: process.stdout }) : printable
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}
