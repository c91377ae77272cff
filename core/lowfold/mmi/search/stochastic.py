"""The search under the Shannon criterion.

Held-out rows choose among candidates that differ in freedom: scaling, ridge, width and stopping. Starts do
not differ in freedom, so the criterion itself ranks them, which is cheaper and less noisy.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lowfold.arrays import Array
from lowfold.mmi.criteria.shannon import SIGMA
from lowfold.mmi.search.candidates import Arena, Candidate, Run, other_starts
from lowfold.mmi.search.problem import Found, Problem

SHRINKAGES = (3, 0.3, 30, 0.01)  # In units of axes per row. A tie goes to the first.
PLAIN_SHRINKAGE = 0.1
PLAIN_SURPLUS = 0.05
SEMIFINALISTS = 6
MANY_ROWS = 2000  # From here, more finalists and narrower windows are tried.
LARGE_BATCH_ROWS = 10_000
NARROWINGS = 3

# A rate is the first step's length as a share of the output's spread.
RACE_RATE = 0.25
LONG_RATE = 0.15
NARROW_RATE = 0.04
POLISH_RATE = 0.05
PLAIN_RATE = 0.005


class Judged(NamedTuple):
    candidate: Candidate
    gains: Array  # on the held-out rows


def search(problem: Problem) -> Found:
    problem.progress(0.0, "choosing the scaling")
    regularised = _regularised(problem)
    problem.progress(0.25, "trying starts")
    field = _best_starts(problem, regularised)

    problem.progress(0.45, "optimising")
    fit, (k, d) = regularised.arena.split.fit, regularised.W.shape
    rows, batch = len(fit.y), 256 if len(fit.y) < LARGE_BATCH_ROWS else 512
    # More rows support a finer optimum. Very many weights make each step dear.
    steps = max(min(40, 10 + rows // 8), min(rows // 9, 1500, 2**25 // ((k + 1024) * d)))
    long = Run.of(problem, fit, batch, problem.params.max_iter or steps, LONG_RATE)
    best = _judged(problem, _ranked(problem, field[: 4 if rows >= MANY_ROWS else 2], long)[0])
    problem.progress(0.75, "narrowing the window")
    best, narrowings = _narrowed(problem, best, steps // 8) if rows >= MANY_ROWS else (best, 0)

    problem.progress(0.85, "refining on all rows")
    trial, rate = best.candidate, POLISH_RATE / 3**narrowings
    final = replace(trial, arena=trial.arena.on_all_rows())
    if problem.params.criterion == "auto":
        # Where the classes are near to Gaussian, LDA is the less noisy estimate, so it wins a tie.
        plain = _judged(problem, _plain(trial))
        if problem.judge.first_good([plain.gains, best.gains]) == 0:
            trial, final, rate = plain.candidate, _plain(final), PLAIN_RATE
    final = final.climbed(Run.of(problem, problem.data, 2 * batch, max(20, steps // 2), rate))
    basis, scaling = trial.arena.space.basis, trial.arena.scaling
    return Found(
        basis @ final.W,
        basis @ trial.W,
        trial.projected(),
        final.history,
        final.start,
        scaling,
        SIGMA,
        final.ridge,
    )


def _regularised(problem: Problem) -> Candidate:
    """The scaling and shrinkage under which a short climb from LDA does best."""
    arenas = list(problem.map(lambda scaling: Arena.of(problem, scaling), problem.scalings))
    judge, d, run = problem.judge, problem.params.n_components, _race(problem, arenas[0], 256)

    def attempt(setting: tuple[Arena, float]) -> Judged:
        arena, shrinkage = setting
        return _judged(problem, Candidate.lda(arena, shrinkage * arena.axes_per_row, d).climbed(run))

    tried = list(problem.map(attempt, [(arena, shrinkage) for shrinkage in SHRINKAGES for arena in arenas]))
    return tried[judge.first_good([gains for _, gains in tried], margin=0)].candidate


def _best_starts(problem: Problem, first: Candidate) -> list[Candidate]:
    field = _ranked(problem, [first, *other_starts(problem, first)], _race(problem, first.arena, 128))
    if len(field) <= SEMIFINALISTS + 2:
        return field
    return _ranked(problem, field[:SEMIFINALISTS], _race(problem, first.arena, 256))


def _narrowed(problem: Problem, best: Judged, steps: int) -> tuple[Judged, int]:
    """Narrow the window while that clearly helps, as it does where columns take few distinct values."""
    for done in range(NARROWINGS):
        run = Run.of(problem, best.candidate.arena.split.fit, 1024, steps, NARROW_RATE / 2**done)
        narrower = _judged(problem, best.candidate.magnified(3).climbed(run))
        if problem.judge.first_good([best.gains, narrower.gains]) == 0:
            return best, done
        best = narrower
    return best, NARROWINGS


def _plain(like: Candidate) -> Candidate:
    shrinkage = min(like.shrinkage, PLAIN_SHRINKAGE * like.arena.axes_per_row)
    return Candidate.lda(like.arena, shrinkage, like.W.shape[1], PLAIN_SURPLUS)


def _race(problem: Problem, arena: Arena, batch: int) -> Run:
    fit = arena.split.fit
    return Run.of(problem, fit, batch, min(60, 15 + len(fit.y) // 16), RACE_RATE)


def _judged(problem: Problem, candidate: Candidate) -> Judged:
    return Judged(candidate, problem.judge.gains(candidate.projected()))


def _ranked(problem: Problem, candidates: Sequence[Candidate], run: Run) -> list[Candidate]:
    climbed = problem.map(lambda candidate: candidate.climbed(run), candidates)
    return sorted(climbed, key=lambda candidate: -candidate.value)
