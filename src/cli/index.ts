/** `keelson/cli`: the command line that every operator gets. */

export { runProgram } from './command-line.ts'
export type { Program } from './program.ts'
