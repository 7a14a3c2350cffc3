/** `keelson/cli`: the command line that every operator gets. */
export { type Program, runProgram } from './program.ts'
