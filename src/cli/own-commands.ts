import { addInitCommand } from './init.ts'
import { addTypesCommand } from './types.ts'

/** Keelson's, beside those that every program has. */
export const OWN_COMMANDS = [addInitCommand, addTypesCommand]
