"""An interaction log in memory, and its division by time into examples."""

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Result:
    """An item's text, its features by group, and whether it was clicked. Groups may be absent."""

    item: str
    features: Mapping[str, Sequence[float]] = field(default_factory=dict)
    clicked: bool = False


@dataclass(frozen=True, slots=True)
class Search:
    """A query and the results that were shown for it."""

    query: str
    results: Sequence[Result]
    time: float = 0.0


@dataclass(frozen=True, slots=True)
class Window:
    """One example: searches to rank, and those before them that serve only as history."""

    user: str
    history: Sequence[Search]
    searches: Sequence[Search]


@dataclass(frozen=True)
class Log:
    """Each user's searches in order of time, and the size of each group of features."""

    users: Mapping[str, Sequence[Search]] = field(repr=False)
    feature_groups: dict[str, int]

    def split(
        self, held_out: float = 0.2, max_length: int = 256
    ) -> tuple[list[Window], list[Window]]:
        """Gives the examples before and from one moment, which is the same for every user.

        The moment leaves about the share `held_out` of all searches to the second list; 0 leaves
        none. A window ranks up to `max_length` searches, after up to as many of history.
        """
        if not 0 <= held_out < 1:
            raise ValueError(f"held_out is a share from 0 to below 1, not {held_out!r}")
        if max_length < 1:
            raise ValueError(f"max_length is 1 or more, not {max_length!r}")
        times = sorted(search.time for searches in self.users.values() for search in searches)
        moment = times[-max(round(held_out * len(times)), 1)] if held_out and times else math.inf
        if not times or moment == times[0]:
            raise ValueError(
                f"held_out={held_out} leaves no earlier search to train on: lower it, and check "
                "that the searches' times differ"
            )
        earlier: list[Window] = []
        later: list[Window] = []
        for user, searches in self.users.items():
            cut = bisect.bisect_left(searches, moment, key=lambda search: search.time)
            for part, first, end in ((earlier, 0, cut), (later, cut, len(searches))):
                for start in range(first, end, max_length):
                    history = searches[max(start - max_length, 0) : start]
                    part.append(
                        Window(user, history, searches[start : min(start + max_length, end)])
                    )
        return earlier, later
