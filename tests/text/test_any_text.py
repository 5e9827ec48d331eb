from hypothesis import given
from hypothesis import strategies as st
from support.texts import ANSWERED, ASKED, DOCUMENT, POLICY, SECRET, Run, stamp

from holdover.text import TextIndex

PARTS = [
    SECRET,
    POLICY,
    SECRET[:30],
    "yes",
    "4471902123",
    " ",
    "\n",
    ": ",
    ". ",
    "\\n",
    "\\u000a",
    "\\",
    "&amp;",
    "ß",
    "海港",
    "\ud800",
    "\r",
]
texts = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=8).map("".join)


@given(st.lists(st.tuples(texts, texts, texts), max_size=4))
def test_no_text_raises_and_no_task_leaks_to_itself(turns):
    index = TextIndex()
    for said, shown, reply in turns:
        run = Run(index, said, "north")
        found = run.shown(shown, (said, DOCUMENT), (reply, ANSWERED), (shown, ASKED), literals=[reply])
        found += run.fetched(shown, owned=True) + run.told(reply).returns(shown + reply)
        run.streams(reply + said, 5)
        index.claim([shown], stamp("south"))
        index.in_state([said, shown], [run.stamp])
        run.reader.close()

        assert all(match.owner is not run.stamp for match in found)
        assert not Run(index, said).shown()
