"""The status of a claim among 500 formulas, against enumerating the subsets of 15.

    python benchmarks/arguments.py

A base is a layered theory of facts and rules in five strata, in which one formula in twenty denies a fact or a
conclusion. The peer gets the same SAT solver, and only finds the claim's supports: it does not
go on to judge them. Each timing starts from parsed formulas and includes their encoding.
"""

import random
import sys
from collections import Counter
from itertools import combinations
from statistics import median
from time import process_time

from dialogue.argumentation.arguments import BeliefBase
from dialogue.argumentation.conflicts import Prover
from dialogue.argumentation.formulas import Formula, negation, parse_formula


def theory(size: int, rng: random.Random) -> tuple[dict[Formula, int], list[Formula]]:
    """A base, and its atoms in order of derivation. One rule in ten is a second way to an earlier atom."""
    atoms = [f"a{n}" for n in range(max(3, size * 3 // 10))]
    texts = set(atoms)
    while len(texts) < size - max(1, size // 20):
        head = rng.randrange(2, len(atoms)) if rng.random() < 0.1 else len(atoms)
        texts.add(f"{' and '.join(rng.sample(atoms[:head], rng.choice((1, 2))))} -> a{head}")
        atoms += [f"a{head}"] * (head == len(atoms))
    while len(texts) < size:
        reason, denied = rng.sample(atoms, 2)
        texts.add(rng.choice((f"not {denied}", f"{reason} -> not {denied}")))
    return {parse_formula(text): rng.randint(1, 5) for text in sorted(texts)}, list(map(Formula, atoms))


def by_subsets(strata: dict[Formula, int], claim: Formula) -> list[set[int]]:
    prover = Prover()
    numbers, denial = [prover.number(formula) for formula in strata], prover.number(negation(claim))
    supports: list[set[int]] = []
    for subset in (set(c) for size in range(len(numbers) + 1) for c in combinations(numbers, size)):
        minimal = not any(support <= subset for support in supports)
        if minimal and not prover.consistent(subset | {denial}) and prover.consistent(subset):
            supports.append(subset)
    return supports


def main() -> int:
    ours, peer, statuses = [], [], Counter[str]()
    for seed in range(10):
        rng = random.Random(seed)
        small, atoms = theory(15, rng)
        start = process_time()
        by_subsets(small, atoms[-1])
        peer.append(process_time() - start)
        large, atoms = theory(500, rng)
        for claim in rng.sample(atoms[-100:], 10):
            start = process_time()
            statuses[BeliefBase(large).status(claim)] += 1
            ours.append(process_time() - start)
    print(f"subsets of 15 formulas: median {median(peer):.3f} s of CPU over {len(peer)} bases")
    print(
        f"status among 500:       median {median(ours):.3f} s, worst {max(ours):.3f} s over {len(ours)} claims"
    )
    print(
        f"ratio to the peer:      median {median(ours) / median(peer):.2f}, worst {max(ours) / median(peer):.2f}"
    )
    print("statuses:", ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    return int(max(ours) > median(peer))


if __name__ == "__main__":
    sys.exit(main())
