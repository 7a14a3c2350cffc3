import { defineController } from 'keelson'
import { DaprCruiseControl } from '../api/kinds.ts'

/** The Go operator has the kind and no controller for it. */
export const cruiseControlController = defineController({
  for: DaprCruiseControl,

  // The Go operator's CRD requires a phase in every status.
  status: () => ({ phase: 'Ready', conditions: { Ready: { message: 'This kind is stored, and does nothing' } } }),

  admission: { validates: false },
})
