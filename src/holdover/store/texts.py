"""Looks up the texts of a prompt or an output among those of other processes."""

from collections.abc import Iterator

from msgspec.structs import replace

from holdover.store import samples
from holdover.store.context import Asking, Context
from holdover.store.entries import LINES, Entry, latest_names, names_in
from holdover.store.facts import is_shared
from holdover.store.looks import Look
from holdover.store.scoring import Fetched, Text, scored
from holdover.store.server import KEY_BYTES
from holdover.text import score, words
from holdover.text.page import content, in_order
from holdover.text.search import Searched

_MOST_OWNERS, _MOST_LINES = 4, 2_000


class TextCheck:
    def __init__(self, look: Look, searched: Searched, context: Context) -> None:
        self._look, self._searched, self._context = look, searched, context
        self._stamp = look.account.verdict.info.stamp
        self._ledger = context.naming.of(self._stamp.task).ledger
        self._texts = list(self._read())
        self._seeds: dict[bytes, list[int]] = {}  # by the name of the entry that they lead to
        self._public: list[str] = []  # lines that another process knew to be

    def _read(self) -> Iterator[Text]:
        allowance = self._look.tables.allowance()
        for each in in_order(self._searched.shown):
            if each.piece.form == "other":
                continue
            lines, known = [allowance.take(content(each.text, each.piece))], set[int]()
            if each.may_be_public:
                lines = words.lines(lines[0])
                known = self._context.public.among(map(hash, lines))
                lines = [line for line in lines if hash(line) not in known]
                if not lines and not allowance.cut:
                    with self._context.engine.lock:
                        self._look.tables.public.settle(hash(each.text))
            said = words.split("\n".join(lines), None)
            if said or lines:
                ids = words.packed(said)
                yield Text(each, lines, known, said, ids, samples.whole(ids, result=each.piece.form == "result"))

    def asking(self, *, at_once: bool) -> Asking:
        """The task's own history is set aside before the rest is looked up, unless all must be asked `at_once`."""
        context, texts, task = self._context, self._texts, self._stamp.task
        if not at_once:  # every check takes this step, so that they end in the order of their prompts
            has_past = any(text.shown.is_past for text in texts)
            yield [self._ledger] if has_past else []
            texts = self._without_own(texts) if has_past else texts
        if not texts and not self._searched.leaked:
            return
        ledgers, recent = [self._ledger, *context.naming.of(task).claims], context.naming.of(task).recent
        yield [*ledgers, *recent, *(key for text in texts for key in self._keys(text))]
        texts = self._without_own(texts)
        hit = [text for text in texts if self._follow(text)]
        names = self._wanted(ledgers, recent)
        yield names
        entries = {name: entry for name in names if (entry := context.entry(name)) and self._counts(entry)}
        mine = {name[:KEY_BYTES]: entry.ids for name, entry in entries.items() if name[KEY_BYTES:] in ledgers}
        self._excuse_local(b"".join(mine.values()))
        searched = [text for text in texts if text.shown.is_past or text in hit]
        for text in searched:  # an earlier prompt of this batch may have made some of its lines public
            text.known |= context.public.among(map(hash, text.lines))
        earlier = (entry.run != self._stamp.run for name, entry in entries.items() if name.endswith(self._ledger))
        fetched = Fetched(entries, self._seeds, mine, self._public, bool(self._look.own) or any(earlier))
        public = scored(self._look, self._searched, searched, fetched, context) if entries and hit else None
        if self._searched.publish:
            self._publish(texts, public, searched)

    def _wanted(self, ledgers: list[bytes], recent: tuple[bytes, ...]) -> list[bytes]:
        """The entries that the seeds lead to, and those of the task and its owner that may explain them."""
        answers, names = self._context.answers, list(self._seeds)
        if self._searched.leaked or any(name[KEY_BYTES:] not in ledgers for name in names):
            listed = b"".join([answers[key][1:] for key in (*ledgers, *recent)])
            for whole in {name[:KEY_BYTES] for name in names}:
                if whole in listed:
                    names += [name for name in names_in(b" " + listed) if name.startswith(whole)][-_MOST_OWNERS:]
            names += [name for ledger in ledgers for name in latest_names(answers[ledger])]
        return names

    def _without_own(self, texts: list[Text]) -> list[Text]:
        listed = self._context.answers[self._ledger]
        self._look.own.update(text.shown.at for text in texts if text.shown.is_past and text.whole in listed)
        return [text for text in texts if text.shown.at not in self._look.own]

    def _keys(self, text: Text) -> list[bytes]:
        text.seeds = samples.asked(text.lines, text.said, text.ids, thorough=self._look.tables.unlimited)
        if text.shown.may_be_public:
            text.public = {LINES.of_text(line): line for line in text.lines if is_shared(line)}
        return [text.whole, *text.seeds, *text.public]

    def _follow(self, text: Text) -> bool:
        """Notes the entries that a text's keys lead to. Returns whether there are any."""
        answers = self._context.answers
        self._public += [line for key, line in text.public.items() if answers[key]]
        keys = [key for key in (text.whole, *text.seeds) if answers[key]]
        for key in keys:
            self._seeds.setdefault(answers[key][1:], []).extend([text.seeds[key]] if key in text.seeds else ())
        return bool(keys)

    def _counts(self, entry: Entry) -> bool:
        """What was said since cannot have leaked, and a test knows nothing of the others' texts."""
        return entry.time <= self._look.time + self._context.server.ahead and entry.label == self._stamp.label

    def _excuse_local(self, own: bytes) -> None:
        """Scores again what this process found by itself, now that it knows what is public or the task's own."""
        look, clues = self._look, self._searched.leaked
        if not clues or not look.deferred:
            return
        documents = {each.at: each for each in self._searched.shown if each.may_be_public}
        lines = [line for each in documents.values() for line in words.lines(content(each.text, each.piece))]
        known = self._context.public.among(map(hash, lines)).union(map(hash, self._public))
        public = words.packed(words.split("\n".join(line for line in lines if hash(line) in known), None))
        left = []
        for clue in clues:
            again = replace(clue, counted=[] if clue.at in look.own else list(clue.counted))
            if again.counted:
                again.excuse(own + public if clue.at in documents and clue.span.origin.kind != "claim" else own)
            with self._context.engine.lock:
                left += [clue] if again.counted == clue.counted else score.weighed([again], look.tables.rarity)
        owners = [match.owner.task for match, _ in score.matches(left)]
        look.innocent += [
            match for match in look.local if match.score and not any(map(match.owner.task.includes, owners))
        ]

    def _publish(self, texts: list[Text], public: set[int] | None, searched: list[Text]) -> None:
        """Lines that no task had said become public. `public` has those of the `searched` texts."""
        look = self._look
        for text in texts:
            keys = set(map(hash, text.lines)) if text.shown.may_be_public else set()
            if public is not None and text in searched:
                keys &= public
            if text.shown.matched:  # this process knows more of its own texts than a sample tells
                with self._context.engine.lock:
                    keys = look.tables.public.among(keys)
            look.public += [line for line in text.lines if hash(line) in keys][:_MOST_LINES]
            self._context.public.add(list(keys))
