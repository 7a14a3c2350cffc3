import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { DEPLOYMENT_SPEC, strategicMerge } from './strategic-merge.ts'

const mergePods = (base, override) =>
  strategicMerge({ template: { spec: base } }, { template: { spec: override } }, DEPLOYMENT_SPEC).template.spec
const mergeContainer = (base, override) =>
  mergePods({ containers: [{ name: 'a', ...base }] }, { containers: [{ name: 'a', ...override }] }).containers[0]
const named = (names) => [...names].map((name) => ({ name }))
const namesOf = (list) => list.map(({ name }) => name)

describe('examples', () => {
  it.each([
    ['abc', 'x', 'xabc'],
    ['abc', 'bx', 'abxc'],
    ['abc', 'xb', 'xabc'],
    ['abcd', 'cxa', 'bcxad'],
    ['abc', '', 'abc'],
  ])('orders %s and %s as %s', (base, override, merged) => {
    expect(mergePods({ volumes: named(base) }, { volumes: named(override) }).volumes).toEqual(named(merged))
  })

  it('merges maps, and replaces a list that has no key', () => {
    expect(
      mergeContainer(
        { args: ['1', '2'], resources: { limits: { cpu: 1 } } },
        { args: ['3'], resources: { limits: { memory: 2 } } },
      ),
    ).toEqual({ name: 'a', args: ['3'], resources: { limits: { cpu: 1, memory: 2 } } })
  })

  it('takes false and 0, but not empty text or an empty list', () => {
    expect(
      mergeContainer({ image: 'i', args: ['1'], tty: true, n: 1 }, { image: '', args: [], tty: false, n: 0 }),
    ).toEqual({ name: 'a', image: 'i', args: ['1'], tty: false, n: 0 })
  })

  it("replaces a volume's source", () => {
    const claim = { name: 'data', persistentVolumeClaim: { claimName: 'c' } }
    expect(mergePods({ volumes: [{ name: 'data', emptyDir: {} }] }, { volumes: [claim] }).volumes).toEqual([claim])
  })

  it('replaces one of several fields that exclude each other', () => {
    const base = {
      env: [{ name: 'A', valueFrom: { fieldRef: {} } }],
      readinessProbe: { httpGet: {}, periodSeconds: 1 },
    }
    expect(mergeContainer(base, { env: [{ name: 'A', value: '1' }], readinessProbe: { tcpSocket: {} } })).toEqual({
      name: 'a',
      env: [{ name: 'A', value: '1' }],
      readinessProbe: { tcpSocket: {}, periodSeconds: 1 },
    })
  })

  it('keeps one port under two protocols', () => {
    const ports = ['TCP', 'UDP'].map((protocol) => ({ containerPort: 1, protocol }))
    expect(mergeContainer({ ports: [{ ...ports[0], name: 'p' }] }, { ports }).ports).toEqual([
      { ...ports[0], name: 'p' },
      ports[1],
    ])
  })

  it('takes keys such as constructor for what they are', () => {
    const labels = JSON.parse('{"constructor": "a", "__proto__": "b"}')
    expect(JSON.stringify(strategicMerge({ x: 'y' }, labels))).toBe('{"x":"y","constructor":"a","__proto__":"b"}')
  })
})

describe('properties', () => {
  const listOf = (fields) =>
    fc.uniqueArray(fc.record({ name: fc.constantFrom(...'abcdef'), ...fields }, { requiredKeys: ['name'] }), {
      selector: ({ name }) => name,
    })
  const text = fc.constantFrom('1', '2')
  const pod = fc.record({ containers: listOf({ image: text, env: listOf({ value: text }) }) })

  it('changes no input, and nothing more the second time', () => {
    fc.assert(
      fc.property(pod, pod, (base, override) => {
        const before = JSON.stringify([base, override])
        const merged = mergePods(base, override)
        expect(mergePods(merged, override)).toEqual(merged)
        expect(mergePods(base, base)).toEqual(base)
        expect(JSON.stringify([base, override])).toBe(before)
      }),
    )
  })

  it("has each item once, the override's in their order and the others in theirs", () => {
    fc.assert(
      fc.property(pod, pod, (base, override) => {
        const merged = namesOf(mergePods(base, override).containers)
        const overridden = namesOf(override.containers)
        const isOther = (name) => !overridden.includes(name)
        expect(merged.filter((name) => !isOther(name))).toEqual(overridden)
        expect(merged.filter(isOther)).toEqual(namesOf(base.containers).filter(isOther))
      }),
    )
  })
})
