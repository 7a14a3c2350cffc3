import { expect, it } from 'vitest'
import { guarded, isForbidden } from './addresses.ts'
import { resolvingTo } from './loopback.fixture.ts'

it.each([
  '169.254.169.254',
  '169.254.0.1',
  '169.254.169.254.',
  '2852039166',
  '0xa9fea9fe',
  '0251.0376.0251.0376',
  '169.254.43518',
  '①⑥⑨.254.169.254',
  '[::ffff:169.254.169.254]',
  '[0:0:0:0:0:FFFF:a9fe:a9fe]',
  '[::169.254.169.254]',
  '[64:ff9b::a9fe:a9fe]',
  '[fe80::1]',
  '[febf::1]',
  '[fd00:ec2::254]',
  '[fd00:ec2::23]',
  '[fd20:ce::254]',
  '100.100.100.200',
  '[::ffff:100.100.100.200]',
  '168.63.129.16',
  'Metadata.Google.Internal.',
])('forbids %s', (host) => expect(isForbidden(new URL(`http://${host}/`).hostname)).toBe(true))

it.each(['127.0.0.1', '[::1]', '10.0.0.1', '169.253.255.255', '169.255.0.0', '100.100.100.201', 'fd00::1', 'a.test'])(
  'allows %s',
  (host) => expect(isForbidden(host)).toBe(false),
)

it.each([true, false])('checks what a resolver gives, with all: %s', async (all) => {
  const errorFor = (address) => new Promise((resolve) => guarded(resolvingTo(address))('a.test', { all }, resolve))
  expect(await errorFor('fe80::1%eth0')).toBeInstanceOf(Error)
  expect(await errorFor('10.0.0.1')).toBeNull()
})
