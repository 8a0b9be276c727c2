"""Scores a batch that is spread over processes. Internal to `trl`.

Every process must make the same calls in the same order. Only the first talks to the server.
Each call returns on all of them or raises on all of them, so none is left waiting.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object

from assay_rl import Assay, AssayError, Result
from assay_rl.trainers._shared import rollouts_of
from assay_rl.trainers._trl_groups import Encoder, Row, Sample, groups_of

_T = TypeVar("_T")


def on_first_rank(call: Callable[[], _T]) -> _T:
    """Runs `call` on rank 0, and gives every rank its value, or its failure as an AssayError."""
    value, failure = None, None
    cause: Exception | None = None
    if PartialState().is_main_process:
        try:
            value = call()
        except AssayError as error:
            failure, cause = (str(error), error.status), error
        except Exception as error:
            failure, cause = (_describe(error), None), error
    shared: _T
    shared, failure = broadcast_object_list([value, failure])
    if failure is not None:
        raise AssayError(*failure) from cause
    return shared


def score_batch(
    assay: Assay,
    encoder: Encoder,
    samples: Sequence[Sample],
    *,
    group_size: int,
    step: int,
    training: bool,
) -> list[Result]:
    """Scores every rank's samples in one request, and gives every rank all the results."""
    rows = _gather_rows(encoder, samples, group_size)

    def score() -> list[Result]:
        results = assay.score(groups_of(rows, group_size), step=step, run=run_name(assay, training))
        rollouts_of(results)  # Raises if a group was rejected.
        return results

    return on_first_rank(score)


def run_name(assay: Assay, training: bool) -> str | None:
    """Gives the name to record a batch under, or None for the client's own."""
    return None if training else f"{assay._settings.run or 'served'}-eval"


def own_part(batch: Sequence[_T]) -> Sequence[_T]:
    """Gives this rank's share of a list that has one item for each completion of the batch."""
    state = PartialState()
    size = len(batch) // state.num_processes
    return batch[state.process_index * size : (state.process_index + 1) * size]


def _gather_rows(encoder: Encoder, samples: Sequence[Sample], group_size: int) -> list[Row]:
    rank = PartialState().process_index
    rows, failure, cause = [], None, None
    try:
        rows = [
            encoder.row(sample, leads_group=place % group_size == 0)
            for place, sample in enumerate(samples, rank * len(samples))
        ]
    except Exception as error:
        failure, cause = f"rank {rank} cannot send a row to assay: {_describe(error)}", error
    parts = gather_object([(rows, failure)])
    for _, failure in parts:
        if failure is not None:
            raise AssayError(failure) from cause
    return [row for rows, _ in parts for row in rows]


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
