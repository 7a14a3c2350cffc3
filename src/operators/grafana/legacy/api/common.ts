import { object, type PrinterColumn } from 'keelson'
import * as z from 'zod'

export const LEGACY_API_VERSION = 'integreatly.org/v1alpha1'

export const plugins = z.array(
  object({ name: z.string().describe("The plugin's id."), version: z.string().describe('Its version.') }),
)

export const phaseFields = {
  phase: z.string().optional().describe('reconciling while all is well, and failing otherwise.'),
  message: z.string().optional().describe('success, or what is wrong.'),
}

export const PHASE_COLUMNS: PrinterColumn[] = [
  { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
  { name: 'Message', type: 'string', jsonPath: '.status.message' },
  { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
]
