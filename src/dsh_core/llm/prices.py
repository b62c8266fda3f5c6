"""What requests cost, by a dated table that the user can add to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import msgspec

from dsh_core.session.records import Charge
from dsh_core.settings.home import Home
from dsh_core.settings.yaml_files import Entry, read_yaml

CURRENCIES = ("usd", "cny")
Amount = Annotated[float, msgspec.Meta(ge=0)]
HOUR_MS = 3_600_000


class Rates(Entry):
    input: Amount
    output: Amount
    cached: Amount | None = None  # these two default to `input`
    cache_write: Amount | None = None


class Price(Entry):
    models: list[str]  # "*" stands for all of a provider's
    provider: str | None = None
    since: date = date.min
    usd: Rates | None = None
    cny: Rates | None = None
    off_peak: Amount = 1


class Peak(Entry):
    hours_utc: list[list[int]]
    holidays: list[date] = msgspec.field(default_factory=list)

    def covers(self, moment: datetime) -> bool:
        workday = moment.weekday() < 5 and moment.date() not in self.holidays
        return workday and any(min(span) <= moment.hour < max(span) for span in self.hours_utc if span)


class Table(Entry):
    prices: list[Price] = msgspec.field(default_factory=list)
    peak: Peak | None = None


class Cost(msgspec.Struct):
    amount: float = 0  # of the requests whose cost is known
    saved: float = 0  # by the cache
    requests: int = 0
    unknown: int = 0  # requests with no price, or with no usage reported
    prompt_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0

    @property
    def known(self) -> bool:
        return self.requests > self.unknown

    def add(self, other: Cost) -> None:
        self.amount += other.amount
        self.saved += other.saved
        self.requests += other.requests
        self.unknown += other.unknown
        self.prompt_tokens += other.prompt_tokens
        self.cache_read_tokens += other.cache_read_tokens
        self.output_tokens += other.output_tokens


class Prices:
    def __init__(self, home: Home, currency: str = "usd", with_own: bool = True) -> None:
        self.currency, self.path = currency, home.ours / "prices.yaml"
        own = read_yaml(self.path, Table, {}) if with_own and self.path.exists() else Table()
        self._tables = own, read_yaml(Path(__file__).with_name("prices.yaml"), Table, {})
        self._rates = cache(self._look_up)

    def agrees_with(self, other: Prices) -> bool:
        return (self.currency, self._tables) == (other.currency, other._tables)

    def cost(self, charges: Iterable[Charge]) -> Cost:
        total = Cost()
        for charge in charges:
            total.requests += 1
            if usage := charge.usage:
                total.prompt_tokens += usage.prompt_tokens
                total.cache_read_tokens += usage.cache_read_tokens
                total.output_tokens += usage.output_tokens
            if usage and (rates := self._rates(charge.provider, charge.model, charge.time // HOUR_MS)):
                uncached, cached, written, output = rates
                total.amount += usage.input_tokens * uncached + usage.cache_read_tokens * cached
                total.amount += usage.cache_write_tokens * written + usage.output_tokens * output
                total.saved += usage.cache_read_tokens * (uncached - cached) - usage.cache_write_tokens * (
                    written - uncached
                )
            else:
                total.unknown += 1
        return total

    def of_missing(self, tokens: int, charge: Charge) -> float | None:
        """What that request paid for `tokens` not coming from the cache."""
        rates = self._rates(charge.provider, charge.model, charge.time // HOUR_MS)
        return tokens * (rates[2] - rates[1]) if rates else None

    def _look_up(self, provider: str, model: str, hour: int) -> tuple[float, ...] | None:
        """For one token: uncached, cached, written to the cache, and output."""
        moment = datetime.fromtimestamp(min(max(hour, 0), 10**7) * 3600, UTC)
        peak = self._tables[0].peak or self._tables[1].peak
        for table in self._tables:
            begun = [p for p in table.prices if p.since <= moment.date() and _is_for(p, provider, model)]
            price = max(reversed(begun), key=lambda price: price.since, default=None)
            if price and (rates := getattr(price, self.currency)):
                factor = (1 if peak is None or peak.covers(moment) else price.off_peak) / 1e6
                each = (rates.input, rates.cached, rates.cache_write, rates.output)
                return tuple(factor * (rates.input if rate is None else rate) for rate in each)
        return None


def _is_for(price: Price, provider: str, model: str) -> bool:
    named = (price.provider or provider).strip().lower() in (provider, provider.removesuffix("-official"))
    return named and any(listed.strip().lower() in (model.lower(), "*") for listed in price.models)


class Bill:
    """A session's cost so far. Each request is priced once."""

    def __init__(self, prices: Prices, charges: Sequence[Charge]) -> None:
        self.prices, self._charges = prices, charges
        self._total, self._turns, self._purposes = Cost(), defaultdict[int, Cost](Cost), defaultdict[str, Cost](Cost)

    @property
    def total(self) -> Cost:
        self._catch_up()
        return self._total

    @property
    def by_turn(self) -> dict[int, Cost]:
        self._catch_up()
        return dict(self._turns)

    @property
    def by_purpose(self) -> dict[str, Cost]:
        self._catch_up()
        return dict(self._purposes)

    def of_turn(self, turn: int) -> Cost:
        self._catch_up()
        return self._turns.get(turn) or Cost()

    def reprice(self, prices: Prices) -> None:
        if not prices.agrees_with(self.prices):
            self.prices, self._total = prices, Cost()
            self._turns.clear()
            self._purposes.clear()

    def _catch_up(self) -> None:
        for (turn, purpose), charges in groupby(self._charges[self._total.requests :], attrgetter("turn", "purpose")):
            cost = self.prices.cost(charges)
            for total in (self._total, self._turns[turn], self._purposes[purpose]):
                total.add(cost)
