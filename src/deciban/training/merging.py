"""The settings of two models that are merged."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.registry import choose_name
from deciban.schema.settings import Settings
from deciban.statistics.tally import Tally


def _conflict(what: str, first: object, second: object) -> InputError:
    return InputError(
        f"The models cannot be merged: {what} is {quoted(first)} in one and {quoted(second)} in the other."
    )


def _describe_encoder(settings: Settings) -> str | None:
    return settings.encoder_checksum and f"{settings.encoder_checksum[:8]}, {settings.encoder}"


def merge_settings(first: Settings, ours: Tally, second: Settings, theirs: Tally) -> Settings:
    """Settings under which each side's columns are read as before, or an error that names the conflict."""
    if first is second or not theirs.labels or not ours.labels:
        return first if ours.labels or not theirs.labels else second
    texts = any(
        "words" in column.statistics and not column.spec.width
        for side in (ours, theirs)
        for column in side.columns.values()
    )
    for name, attribute in {
        "plain": "plain",
        "alpha": "smoothing",
        "priors": "priors",
        "fixed": "fixed",
        "half_life": "half_life",
        "time": "time",
        "class_weight": "class_weight",
    }.items():
        if getattr(first, attribute) != getattr(second, attribute):
            raise _conflict(name, getattr(first, attribute), getattr(second, attribute))
    if first.encoder_checksum != second.encoder_checksum:
        raise _conflict("the encoder", *map(_describe_encoder, (first, second)))
    for name, attribute in {"ngrams": "longest_run", "characters": "characters"}.items():
        if texts and getattr(first, attribute) != getattr(second, attribute):
            raise _conflict(name, getattr(first, attribute), getattr(second, attribute))
    for name in {*first.ignore} & {*theirs.used} | {*second.ignore} & {*ours.used}:
        raise InputError(
            f"The models cannot be merged: column {quoted(name)} is ignored in one and used in the other."
        )
    merged = replace(
        first,
        ignore=(*first.ignore, *second.ignore),
        format_1=first.format_1 or second.format_1,
        interactions=first.interactions and second.interactions,
    )
    if first.likelihood == second.likelihood:
        return merged
    named: dict[str, str] = {}
    usual = replace(first, likelihood=None)
    for settings, tally in ((first, ours), (second, theirs)):
        for name in tally.used:
            kind = tally.kinds[name]
            chosen, both = choose_name(name, kind, settings), name in ours.used and name in theirs.used
            if both and (pair := {choose_name(name, kind, first), choose_name(name, kind, second)}) != {
                chosen
            }:
                raise _conflict(f"the likelihood of column {quoted(name)}", *sorted(pair))
            if chosen != choose_name(name, kind, usual):
                named[name] = chosen
        named = {**settings.likelihood, **named} if isinstance(settings.likelihood, Mapping) else named
    return replace(merged, likelihood=named or None)
