/** Why Loki would not take a query. */
export class Refusal extends Error {}

export function refuse(problem: string): never {
  throw new Refusal(problem)
}
