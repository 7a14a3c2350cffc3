import { existsSync, renameSync, writeFileSync } from 'node:fs'
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'

/** A sandbox's files. The first six are a contract with whoever runs it. */
export class SandboxDirectory {
  readonly kubeconfig: string
  readonly operatorPid: string
  readonly operatorLog: string
  readonly auditLog: string
  readonly grafanaProxy: string
  readonly lokiAddress: string
  readonly root: string
  readonly #temporary: boolean

  private constructor(root: string, temporary: boolean) {
    this.root = root
    this.#temporary = temporary
    this.kubeconfig = join(root, 'kubeconfig')
    this.operatorPid = join(root, 'operator.pid')
    this.operatorLog = join(root, 'operator.log')
    this.auditLog = join(root, 'audit.log')
    this.grafanaProxy = join(root, 'grafana-proxy')
    this.lokiAddress = join(root, 'loki-address')
  }

  /** Takes `path` over from an earlier sandbox, or makes a temporary folder. */
  static async claim(path?: string): Promise<SandboxDirectory> {
    const dir = new SandboxDirectory(path ? resolve(path) : await mkdtemp(join(tmpdir(), 'keelson-')), !path)
    const holder = Number(await readFile(dir.internal('sandbox.pid'), 'utf8').catch(() => ''))
    if (holder && isRunning(holder))
      throw new Error(`${dir.root} is in use by the sandbox with process id ${holder}. Choose another --dir`)
    if (existsSync(dir.kubeconfig) && !existsSync(dir.internal())) {
      throw new Error(`${dir.kubeconfig} was not made by a sandbox, and would be overwritten. Choose another --dir`)
    }
    await remove(
      dir.kubeconfig,
      dir.operatorPid,
      dir.operatorLog,
      dir.auditLog,
      dir.grafanaProxy,
      dir.lokiAddress,
      dir.internal(),
    )
    await mkdir(dir.root, { recursive: true })
    await mkdir(dir.internal(), { mode: 0o700 })
    dir.write(dir.internal('sandbox.pid'), String(process.pid))
    return dir
  }

  /** The control plane's keys, data and logs. */
  internal(name = ''): string {
    return join(this.root, '.control-plane', name)
  }

  /** Readable by the user alone, and never seen half written. */
  write(path: string, text: string): string {
    writeFileSync(`${path}.tmp`, text, { mode: 0o600 })
    renameSync(`${path}.tmp`, path)
    return path
  }

  /** Removes what would look like a running sandbox. Logs stay in a folder that the user named, and after a failure. */
  async release({ failed }: { failed: boolean }): Promise<void> {
    await remove(
      this.kubeconfig,
      this.operatorPid,
      this.grafanaProxy,
      this.lokiAddress,
      this.internal('etcd'),
      this.internal('sandbox.pid'),
    )
    if (this.#temporary && !failed) await remove(this.root)
  }
}

async function remove(...paths: string[]): Promise<void> {
  for (const path of paths) await rm(path, { recursive: true, force: true })
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
