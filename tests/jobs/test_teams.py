"""Teams of ranks that each hold all rows and take different fits."""

import pytest

import sample_tables
import searches
from program import EMULATED, refuse, run


def teams_of(size):
    return "--set", f"run.ranks_per_fit={size}"


@pytest.mark.parametrize(
    ("kind", "ranks", "size"), [("grid", 4, 2), ("halving", 3, 1), ("labels", 4, 2), ("forest", 3, 1)]
)
def test_teams_give_one_ranks_bits_and_grow_no_tree_twice(kind, ranks, size):
    job = searches.job_of(kind)
    alone = run(job)
    shared = run(job, *teams_of(size), ranks=ranks)
    assert searches.all_bits(shared.folder) == searches.all_bits(alone.folder)
    assert shared.summary["trees_grown"] == alone.summary["trees_grown"]
    assert shared.summary["ranks_per_fit"] == size
    assert sum(shared.summary["rows_per_rank"]) == 400 * ranks // size


@pytest.mark.parametrize("kind", ["halving", "forest"])
def test_teams_of_emulated_gpus_give_the_cpus_bits(kind):
    job = searches.job_of(kind)
    emulated = run(job, *teams_of(2), ranks=4, device="cuda", program=EMULATED)
    assert emulated.summary["device"] == "cuda"
    assert searches.all_bits(emulated.folder) == searches.all_bits(run(job).folder)


def test_fits_that_differ_only_in_when_they_stop_keep_their_own_trees():
    job = searches.job_of("halving")
    job["search"]["grid"] = {"early_stopping_rounds": [5, 6], "max_depth": [1, 3]}
    # Four candidates get a round, two of them a second, and one two more; then one fit finds the round,
    # and the refit takes all rows.
    assert run(job, *teams_of(1), ranks=3).summary["trees_grown"] == 2 * (4 + 2 + 2) + 4 + 4


def test_auto_makes_teams_of_one_where_the_rows_fit_one_rank():
    assert run(searches.job_of("grid"), *teams_of("auto"), ranks=2).summary["ranks_per_fit"] == 1


def test_a_team_without_work_waits_for_the_others():
    job = sample_tables.one_fit(
        sample_tables.save("d.h5", **sample_tables.make("binary", 300)), n_estimators=20
    )
    assert run(job, *teams_of(2), ranks=4).bits() == run(job).bits()


def test_a_size_that_does_not_divide_the_ranks_is_refused():
    assert "ranks_per_fit" in refuse(searches.job_of("grid"), *teams_of(2), ranks=3)
