"""The model picks the chain of migrations that the runtime would."""

import random
from itertools import permutations

import pytest

from statepin.model.migrations import Chains
from statepin.model.uses import Migration
from statepin_runtime.checkpoint.errors import CheckpointStateMigrationChainAmbiguous
from statepin_runtime.checkpoint.migration import MigrationRegistry, StateMigration


@pytest.mark.parametrize("size", [3, 6, 10, 14])
def test_chains_agree_with_the_runtime(size):
    dice = random.Random(size)
    for _ in range(100):
        ends = dice.sample(list(permutations("abcdef", 2)), size)
        chains = Chains([Migration(source, target, None) for source, target in ends], "f")
        chain = chains.starting_at("a")
        tied = any(len(chains.first_steps(step.source)) > 1 for step in chain or ())
        try:
            real = MigrationRegistry(StateMigration(*pair, dict) for pair in ends).resolve_chain("a", "f")
        except CheckpointStateMigrationChainAmbiguous:
            assert tied, ends
        else:
            assert not tied, ends
            assert (chain and [step.target for step in chain]) == (
                real and [step.to_version for step in real]
            )
