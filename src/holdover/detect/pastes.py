"""Finds other tasks' text in one part of a prompt, whole or pasted, and files the rest as the program's."""

from itertools import groupby
from typing import NamedTuple

from holdover.detect import words
from holdover.detect.prompts import Piece
from holdover.detect.provenance import Origin, Phrase, Provenance, origin_of
from holdover.detect.runs import Run
from holdover.detect.tasks import Task

_SHORTEST_TELLING_PHRASE = 3  # words


class Match(NamedTuple):
    origin: Origin
    piece: Piece
    key: int  # of the part of the prompt that it is in
    characters: int
    hashes: list[int]
    whole: bool


def read(run: Run, text: str, piece: Piece, provenance: Provenance, *, first_call: bool) -> list[Match]:
    key = hash(text)
    own_result = piece.form == "result" and hash(piece.call_id) in run.said.call_ids
    said = words.split(text) if piece.form != "other" else []
    found = words.windows_of(said)
    whole = provenance.wholes.get(key)
    if whole and not whole.derived and not own_result:
        return [Match(whole, piece, key, len(text), [key, *found], whole=True)]
    if len(text) > words.MOST_CHARACTERS and found:
        run.unchecked["long-text"] = run.unchecked.get("long-text", 0) + 1

    owned = provenance.windows.among(provenance.program.without(set(found)))
    mine = {window: origin for window, origin in owned.items() if _is_own(run, window, origin)}
    matches = _stretches(found, owned, mine, piece, text) if len(mine) < len(owned) else []
    personal = set(owned)
    phrases = provenance.phrases_in(said)
    own_phrases = [phrase for phrase in phrases if _is_own(run, phrase.key, phrase.origin)]
    # Before the run's first reply, no memory of the run can have put its words into a document.
    document = piece.is_reference and (first_call or own_result)
    if document and (mine or own_phrases) and not own_result:
        origins = {*mine.values(), *(phrase.origin for phrase in own_phrases)}
        document = not any(origin.is_private_before((run.top or run).stamp) for origin in origins)
    for phrase in phrases:
        around = found[max(phrase.end - words.WINDOW, 0) : phrase.start + 1]
        if phrase in own_phrases:
            if document:
                provenance.is_programs([phrase.key])
            else:
                personal.update(around)
        elif _is_telling(run, phrase, piece) and not (
            any(window in mine or provenance.program.get(window) for window in around)
            or any(own.start < phrase.end and phrase.start < own.end for own in own_phrases)
        ):
            characters = sum(len(word) + 1 for word in said[phrase.start : phrase.end])
            matches.append(Match(phrase.origin, piece, key, characters, [phrase.key, *around], whole=False))
            personal.update(around)

    programs = [window for window in found if window not in personal] if personal else found
    if piece.is_reference:
        # A common question that turns up in a document or an example was there first.
        programs = programs + [window for window, origin in mine.items() if not origin.distinctive]
    if not matches and not own_result and (document or not (mine or own_phrases)):
        programs = [*programs, key]
    elif not matches:
        run.own_text.add(key)
        origin = origin_of(text, len(found), run.stamp, None, from_model=False)
        origin.derived = not own_result
        provenance.made_by(key, run.stamp, origin)
    provenance.is_programs(programs)
    return matches


def is_carried(run: Run, key: int) -> bool:
    """Whether the state that the run inherited holds this very text."""
    return any(key in state.text_keys for state in run.inherited)


def is_new(task: Task) -> bool:
    """Whether all that the task has ever said was said in this run. If not, some may be forgotten or unseen."""
    return task.first_turn or not task.has_past


def _is_own(run: Run, key: int, origin: Origin) -> bool:
    return key in run.own_text or origin.is_of(run.task)


def _is_telling(run: Run, phrase: Phrase, piece: Piece) -> bool:
    """So few words turn up by chance, unless they name something; and a tool may be looking that very thing up."""
    origin = phrase.origin
    particular = origin.identifier and not origin.common and phrase.end - phrase.start >= _SHORTEST_TELLING_PHRASE
    return (particular and piece.form != "result" and is_new(run.task)) or is_carried(run, origin.key)


def _stretches(
    found: list[int], owned: dict[int, Origin], mine: dict[int, Origin], piece: Piece, text: str
) -> list[Match]:
    """Unbroken stretches of tasks' text that hold enough of another task's."""
    matches = []
    for stretch in (list(windows) for is_owned, windows in groupby(found, owned.__contains__) if is_owned):
        foreign = [each for each in stretch if each not in mine]
        rare = [each for each in foreign if not owned[each].common]
        # Windows that many tasks share are weaker evidence, so they come second.
        for theirs in (rare, [each for each in foreign if owned[each].identifier or not owned[each].common]):
            if origin := _source_of([owned[each] for each in theirs], len(stretch)):
                characters = len(text) * (len(theirs) + words.WINDOW - 1) // (len(found) + words.WINDOW - 1)
                matches.append(Match(origin, piece, hash(text), characters, theirs, whole=False))
                break
    return matches


def _source_of(origins: list[Origin], stretch: int) -> Origin | None:
    """The text that a stretch is a paste of, given the origin of each of its foreign windows, if they are enough."""
    origin = min(origins, key=lambda each: (not each.distinctive, each.needed), default=None)
    if origin is None or len(origins) >= origin.needed:
        return origin
    # Two tasks that fill in one template differ only in a few windows.
    differs = len(origins) >= min(words.WINDOW - 2, stretch // 8 + 1)
    return origin if origin.identifier and stretch >= origin.needed and differs else None
