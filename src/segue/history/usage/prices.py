"""Price a request at its provider's API prices.

The prices are those bundled with genai-prices, and nothing is ever fetched. That library takes a third of a second to
import, so it is asked only for a model's rates, which the caller can keep and pass back in.
"""

import os
from datetime import UTC, datetime, time
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

    from segue.tools.meter import Request

MILLION = 1_000_000
FOREVER = 1e12  # in Unix seconds
QUARTER_HOUR = 900  # seconds


class Tier(NamedTuple):
    """Dollars for a million tokens of each kind, for a request that sends more than `above` tokens."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    hour_cache_write: float


class Rates(NamedTuple):
    """A model's rates between two Unix times. An unpriced model has no tiers."""

    model: str
    speed: str
    valid_from: float
    valid_until: float
    tiers: list[Tier]
    window: int | None


class PriceList:
    """Prices requests. `known` has the rates from earlier calls, and `learnt` collects those that were looked up."""

    def __init__(self, known: list[Rates]) -> None:
        self.learnt: list[Rates] = []
        self._by_model: dict[tuple[str, str], list[Rates]] = {}
        for rates in known:
            self._by_model.setdefault((rates.model, rates.speed), []).append(rates)

    def cost(self, request: "Request", at: float) -> float | None:
        """Return a request's cost in US dollars, or None if neither the price list nor the tool knows the model."""
        tiers = self.rates(request.model, request.speed, at).tiers
        if not tiers:
            return request.recorded_cost or None  # a tool records 0 for a model that it cannot price

        tier = tiers[0]
        for higher_tier in tiers[1:]:
            if request.context_tokens() > higher_tier.above:
                tier = higher_tier
        hour_writes = min(request.hour_cache_write_tokens, request.cache_write_tokens)
        millionths = (
            request.input_tokens * tier.input
            + request.output_tokens * tier.output
            + request.cache_read_tokens * tier.cache_read
            + (request.cache_write_tokens - hour_writes) * tier.cache_write
            + hour_writes * tier.hour_cache_write
        )
        return millionths / MILLION

    def rates(self, model: str, speed: str, at: float) -> Rates:
        """Return the rates that held for a model at a Unix time."""
        periods = self._by_model.setdefault((model, speed), [])
        for rates in reversed(periods):
            if rates.valid_from <= at < rates.valid_until:
                return rates
        rates = _look_up(model, speed, at)
        periods.append(rates)
        self.learnt.append(rates)
        return rates


def edition() -> str:
    """Return a text that changes when another version of the prices is installed. This imports nothing."""
    package = PathFinder.find_spec("genai_prices")
    if not package or not package.origin:
        return ""
    status = os.stat(package.origin)
    return f"{status.st_mtime_ns} {status.st_size}"


def _look_up(model: str, speed: str, at: float) -> Rates:
    info = _find_model(model)
    if info is None:
        return Rates(model, speed, valid_from=0, valid_until=FOREVER, tiers=[], window=None)
    prices = info.get_prices(datetime.fromtimestamp(at, UTC), {"speed": speed} if speed else None)
    valid_from, valid_until = _period(info, at)
    return Rates(model, speed, valid_from, valid_until, _tiers(prices), info.context_window)


def _find_model(model: str) -> "ModelInfo | None":
    """Find a model by the name that a tool recorded, which may be a gateway's or Bedrock's."""
    if not model:
        return None
    from genai_prices.data_snapshot import get_snapshot

    bare_name = model.rpartition("/")[2]
    attempts = [(bare_name, None), (bare_name, "aws")]
    if "/" in model:
        attempts.append((model, "openrouter"))
    for name, provider in attempts:
        try:
            _, info = get_snapshot().find_provider_model(name, None, provider, None)
        except LookupError:
            continue
        return info
    return None


def _period(info: "ModelInfo", at: float) -> tuple[float, float]:
    """Return the Unix times around `at` between which a model's prices do not change."""
    from genai_prices.types import StartDateConstraint

    conditions: list[Any] = list(info.price_variants or ())
    if isinstance(info.prices, list):
        conditions += info.prices

    changes = [0.0, FOREVER]
    for condition in conditions:
        if isinstance(condition.constraint, StartDateConstraint):
            changes.append(datetime.combine(condition.constraint.start_date, time(), UTC).timestamp())
        elif condition.constraint is not None:  # the price depends on the time of day
            quarter_start = at - at % QUARTER_HOUR
            changes += [quarter_start, quarter_start + QUARTER_HOUR]
    return max(change for change in changes if change <= at), min(change for change in changes if change > at)


def _tiers(prices: "ModelPrice") -> list[Tier]:
    """Return a model's tiers, lowest first. A kind of token with no price of its own costs what its wider kind does."""
    from genai_prices.types import TieredPrices

    if prices.input_mtok is None and prices.output_mtok is None:
        return []
    cache_read = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    cache_write = prices.input_mtok if prices.cache_write_mtok is None else prices.cache_write_mtok
    hour_cache_write = cache_write if prices.cache_write_1h_mtok is None else prices.cache_write_1h_mtok
    kinds = [prices.input_mtok, prices.output_mtok, cache_read, cache_write, hour_cache_write]

    def rate_above(price: Any, tokens: int) -> float:
        if not isinstance(price, TieredPrices):
            return float(price or 0)
        reached = [tier.price for tier in price.tiers if tier.start <= tokens]
        return float(reached[-1] if reached else price.base)

    starts = {0}
    for price in kinds:
        if isinstance(price, TieredPrices):
            starts.update(tier.start for tier in price.tiers)
    return [Tier(start, *(rate_above(price, start) for price in kinds)) for start in sorted(starts)]
