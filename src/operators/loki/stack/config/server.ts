import { formatDuration } from 'keelson/kube'
import { type Component, PORTS } from '../components.ts'
import type { Protocol, Stack } from '../stack.ts'
import { CA_FILE, tlsFiles } from '../tls/mounts.ts'
import type { TlsProfile } from '../tls/profile.ts'
import type { MainConfig } from './restarts.ts'
import { MAX_MESSAGE_BYTES } from './sizing.ts'
import type { Timeouts } from './timeouts.ts'

export function serverConfig(stack: Stack, timeouts: Timeouts, tls: TlsProfile): MainConfig {
  const { httpEncryption, grpcEncryption } = stack.gates
  const pair = (protocol: Protocol): object => ({
    cert_file: tlsFiles(protocol).cert,
    key_file: tlsFiles(protocol).key,
  })
  const mutual = (protocol: Protocol): object | undefined =>
    stack.encryptedProtocols.includes(protocol)
      ? { ...pair(protocol), client_auth_type: 'RequireAndVerifyClientCert', client_ca_file: CA_FILE }
      : undefined
  return {
    server: {
      log_level: 'info',
      graceful_shutdown_timeout: '5s',
      http_listen_port: PORTS.http,
      http_server_idle_timeout: '30s',
      http_server_read_timeout: formatDuration(timeouts.loki.readMs),
      http_server_write_timeout: formatDuration(timeouts.loki.writeMs),
      grpc_server_max_recv_msg_size: MAX_MESSAGE_BYTES,
      grpc_server_max_send_msg_size: MAX_MESSAGE_BYTES,
      grpc_server_max_concurrent_streams: 1000,
      grpc_server_min_time_between_pings: '10s',
      grpc_server_ping_without_stream_allowed: true,
      ...((httpEncryption || grpcEncryption) && tlsLimits(tls)),
      http_tls_config: mutual('http'),
      grpc_tls_config: mutual('grpc'),
    },
    // The kubelet has no client certificate, so probes get a server of their own.
    internal_server: httpEncryption
      ? { enable: true, http_listen_address: '', ...tlsLimits(tls), http_tls_config: pair('http') }
      : undefined,
  }
}

/** For calling `component`. Peers are dialled by IP address, so the name to expect has to be stated. */
export function clientTls(
  stack: Stack,
  profile: TlsProfile,
  component: Component,
  protocol: Protocol = 'grpc',
): object | undefined {
  if (!stack.encryptedProtocols.includes(protocol)) return undefined
  const { cert, key } = tlsFiles(protocol)
  return {
    tls_enabled: protocol === 'grpc' || undefined,
    tls_cert_path: cert,
    tls_key_path: key,
    tls_ca_path: CA_FILE,
    tls_server_name: stack.host(component, protocol),
    ...tlsLimits(profile),
  }
}

function tlsLimits({ minVersion, ciphers }: TlsProfile): object {
  return { tls_min_version: minVersion, tls_cipher_suites: ciphers }
}
