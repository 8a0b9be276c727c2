"""What the service answers. docs/results.md gives the meaning of each field."""

from typing import Any, TypedDict


class AssayError(RuntimeError):
    """A call that gave no result. `status` is the HTTP status, or None if there was none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Span(TypedDict):
    """What `text[start:end]` of a rollout earned."""

    start: int
    end: int
    value: float


class Trajectory(TypedDict):
    """Another role's conversation, whose last message is the one to train, and its reward."""

    role: str
    messages: list[dict[str, Any]]
    reward: float


class _Score(TypedDict):
    value: float | None


class Score(_Score, total=False):
    """One reward's verdict on one rollout. `value` is None if it is missing or skipped."""

    error: str
    imputed: float
    skipped: bool
    unsettled: bool
    evidence: dict[str, Any]
    spans: list[Span]
    trajectories: list[Trajectory]


class ClipTerms(TypedDict):
    """What the advantage and the group's pass rate added to the recipe's `clip_base`."""

    signal: float
    difficulty: float


class _Rollout(TypedDict):
    reward: float | None
    advantage: float
    kept: bool
    scores: dict[str, Score]


class Rollout(_Rollout, total=False):
    """What one rollout earned."""

    passed: bool
    clip: float
    clip_terms: ClipTerms
    span_advantages: list[Span]
    failed_gate: str
    overlong_penalty: float
    z: dict[str, float]
    snr: float


class Result(TypedDict, total=False):
    """One group's `rollouts` in response order or, if it was rejected, `line` and `error`."""

    id: str
    step: int
    kappa: float
    pass_rate: float
    rollouts: list[Rollout]
    line: int
    error: str


class Reward(TypedDict):
    """One rollout's weighted sum. If `missing`, `reward` is the caller's `on_missing`."""

    reward: float
    missing: bool
    scores: dict[str, float | None]


class _RecipeReward(TypedDict):
    name: str
    type: str
    weight: float
    gate: bool
    groupwise: bool


class RecipeReward(_RecipeReward, total=False):
    """One reward. If it has `labels`, a response's first token must be one of them.

    A `given` reward has `field` if its value is read under another name than its own.
    """

    field: str
    category: str
    labels: list[str]


class _Recipe(TypedDict):
    rewards: list[RecipeReward]
    estimator: str


class Recipe(_Recipe, total=False):
    """What the service scores by."""

    pass_reward: str
    clip: str
    span_reward: str
    balance_positions: bool
