import fc from 'fast-check'

// The same cases in every run, so that a failure is the change's and not the dice's. SEED=n tries others.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: 200 })
