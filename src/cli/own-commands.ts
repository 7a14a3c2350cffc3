import { addImagesCommand } from './images.ts'
import { addInitCommand } from './init.ts'
import { addTakeoverCommand } from './takeover/command.ts'
import { addTypesCommand } from './types.ts'

/** Keelson's, beside those that every program has. */
export const OWN_COMMANDS = [addTakeoverCommand, addImagesCommand, addInitCommand, addTypesCommand]
