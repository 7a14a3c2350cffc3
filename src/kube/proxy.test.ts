import { expect, it } from 'vitest'
import { proxyFor } from './proxy.ts'

const PROXY = 'http://proxy.test:3128'

it.each([
  ['10.96.0.0/12', ['https://10.96.0.1', 'https://10.111.255.255:6443'], ['https://10.112.0.1', 'https://ten.test']],
  ['fd00::/8', ['https://[fd12::1]'], ['https://[fe00::1]', 'https://10.0.0.1']],
  ['example.test', ['https://example.test', 'https://a.example.test'], ['https://anexample.test']],
  ['.example.test', ['https://a.example.test'], ['https://example.test']],
  ['*.Example.test', ['https://a.EXAMPLE.test'], ['https://example.test']],
  ['a.test:443, b.test:80', ['https://a.test', 'https://b.test:80'], ['https://a.test:8443', 'https://b.test']],
  [
    '10.0.0.1:443,[fd00::1]:443,fd00:0::2',
    ['https://10.0.0.1', 'https://[fd00::1]', 'https://[fd00::2]'],
    ['https://10.0.0.1:1'],
  ],
  ['0.1,10.0.0.0/99,,', ['https://localhost', 'https://127.0.0.2', 'https://[::1]'], ['https://10.0.0.1']],
  ['a.test,*', ['https://b.test'], []],
])("follows Go's rules for NO_PROXY=%s (R12)", (NO_PROXY, direct, proxied) => {
  const chosen = (url) => proxyFor(new URL(url), { HTTPS_PROXY: PROXY, NO_PROXY })
  expect([direct.filter(chosen), proxied.filter(chosen)]).toEqual([[], proxied])
})

it("takes the scheme's own variable, in upper case first, and gives a bare address a scheme", () => {
  const env = { HTTP_PROXY: 'upper:1', http_proxy: 'lower:1', https_proxy: 'socks5://lower:2' }
  expect(['http://a.test', 'https://a.test'].map((url) => proxyFor(new URL(url), env))).toEqual([
    'http://upper:1',
    'socks5://lower:2',
  ])
})
