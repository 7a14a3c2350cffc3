import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { conditionOf } from '../../support/cluster.ts'

/** The sandbox's own API server is killed in the middle of an update, and the sandbox starts it again. */
export const apiServerRestart = {
  name: 'api-server-restart',
  together: true,
  start(run, tally) {
    let restarted
    const restart = () => {
      const pid = execFileSync('pgrep', ['-P', String(run.rig.sandboxPid), '-x', 'kube-apiserver'])
      process.kill(Number(pid), 'SIGKILL')
    }
    return {
      async request(exchange, pass) {
        if (exchange.isWrite) await restarted
        await pass().catch((error) => {
          if (restarted && exchange.isWatch && exchange.isOpen) tally.strikes++
          throw error
        })
      },
      async step({ name }, pass) {
        if (name !== 'second update') return pass()
        // The operator's writes wait, so that it is sure to have work in hand.
        restarted = run.change().then(() => run.meet(restart))
        await restarted
        await pass()
      },
    }
  },
}

/**
 * The leader is stopped among its first writes. It wakes when a standby has finished that step and the next, with its
 * own reconciles half done, and must then write nothing.
 */
export const frozenLeader = {
  name: 'frozen-leader',
  mostlyWaits: true,
  start(run, tally) {
    let writesLeft = 1 + run.dice.below(8)
    let [frozen, isThawed] = [undefined, false]
    return {
      async request(exchange, pass) {
        const { operator, isWrite, method, path } = exchange
        // On a busy machine the other's Lease may run out, and then it leads again by right.
        const isDeposed =
          isThawed && operator === frozen && !/stopped leading.*became the leader/s.test(operator.running.stderr)
        if (isWrite && isDeposed) run.complain(`the deposed leader sent ${method} ${path}`)
        if (isWrite && --writesLeft === 0) {
          frozen = operator
          frozen.running.child.kill('SIGSTOP')
          await run.start('second')
        }
        await pass()
      },
      async step({ name }, pass) {
        if (name === 'mistake') {
          isThawed = true
          frozen.running.child.kill('SIGCONT')
          await run.until('the old leader to notice', () => frozen.hasSaid('stopped leading'))
          tally.strikes++
        }
        await pass()
      },
    }
  },
}

/** Grafana takes requests and answers none, until its resource says so. What it was sent meanwhile is lost. */
export const hangingGrafana = {
  name: 'grafana-hangs',
  mostlyWaits: true,
  appliesTo: ({ operators }) => operators.includes('grafana'),
  start(run, tally) {
    let hangs = false
    const saysSo = async () => {
      const instances = await run.ns.list(run.kinds.find(({ kind }) => kind === 'Grafana'))
      return instances.some((instance) => conditionOf(instance)?.message.includes('no answer within 10 s'))
    }
    return {
      request: (exchange, pass) =>
        hangs && exchange.target === 'grafana' ? exchange.closed.then(() => tally.strikes++) : pass(),
      async step({ name }, pass) {
        if (name !== 'create' && name !== 'delete content') return pass()
        hangs = true
        await run.change()
        await run.until('the Grafana to report it', saysSo)
        hangs = false
        await pass()
      },
    }
  },
}

/** One render hangs until an edit cancels it, and one until its time is up. Neither process may be left. */
export const hangingHelm = {
  name: 'helm-hangs',
  mostlyWaits: true,
  patienceMs: 240_000,
  appliesTo: ({ operators }) => operators.includes('dapr'),
  start(run, tally) {
    const [trap, caught] = [join(run.dir, 'trap'), join(run.dir, 'caught')]
    const { PATH } = run.rig.helm.env
    const script = [
      '#!/bin/sh',
      `if [ "$1" = template ] && rm '${trap}' 2>/dev/null; then echo $$ > '${caught}.new'; mv '${caught}.new' '${caught}'; exec sleep 300; fi`,
      `PATH='${PATH}' exec helm "$@"`,
    ]
    writeFileSync(join(run.dir, 'helm'), script.join('\n'), { mode: 0o755 })
    run.env.PATH = run.dir + delimiter + PATH
    const hang = async (change) => {
      writeFileSync(trap, '')
      await change()
      await run.until('Helm to hang', () => existsSync(caught))
      const pid = Number(readFileSync(caught, 'utf8'))
      rmSync(caught)
      tally.strikes++
      return pid
    }
    return {
      async step({ name }, pass) {
        if (name !== 'update' && name !== 'second update') return pass()
        const [instance] = run.wanted
        const detour = { ...instance, spec: { values: { ...instance.spec.values, detour: true } } }
        const pid = await hang(name === 'update' ? () => run.apply(detour) : () => run.change())
        const startedAt = performance.now()
        await pass()
        if (name === 'update' && performance.now() - startedAt > 100_000) run.complain('an edit waited for Helm')
        if (isRunning(pid)) run.complain('the Helm that hung is still running')
      },
    }
  },
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
