import { defineController } from 'keelson'
import { DaprCruiseControl } from '../api/kinds.ts'

/** The Go operator has the kind and no controller for it. */
export const cruiseControlController = defineController({
  for: DaprCruiseControl,

  isUnmanaged: () => true,

  admission: { validates: false },
})
