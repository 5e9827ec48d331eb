"""What is enough of another task's text."""

import html
import json
import textwrap

import pytest
from support.texts import ANSWERED, ASKED, DOCUMENT, OTHER, POLICY, SECRET, Run, filler, owners

STOCK = "Thank you for reaching out, I completely understand how frustrating this situation must be for you right now"


def test_a_match_says_whose_text_it_is_and_where(index):
    first, second = Run(index, SECRET), Run(index).told(OTHER + " on Sundays and public holidays")

    found = Run(index).shown(
        "Be brief.", (f"Earlier: {SECRET}", DOCUMENT), (OTHER + " on Sundays and public holidays", ANSWERED)
    )

    assert [(match.owner, match.speaker, match.at) for match in found] == [
        (first.stamp, None, 1),
        (second.stamp, "writer", 2),
    ]
    assert (found[0].origins, found[0].characters) == ({hash(SECRET)}, len(SECRET))


@pytest.mark.parametrize(
    "text",
    [
        SECRET,
        "My card is 4111 1111 1111 1111",
        "ann@example.org",
        "I can't pay the invoice & I don't want my wife's family told",
        "Ich möchte den Mietvertrag für das Büro am Hafen verlängern",
        "Я хочу продлить аренду офиса до конца марта",
        "我想在三月底之前续签海港办公室的租约",
        "ฉันต้องการต่อสัญญาเช่าสำนักงานที่ท่าเรือ",
        "夫が胃がんと診断されました",
        "カルテをメールで送って",
        "제 번호는 4471902123입니다",
        "رقمي ٤٤٧١٩٠٢١٢٣",
        "jürgen@müller.de",
    ],
)
@pytest.mark.parametrize(
    "paste",
    [
        str.upper,
        json.dumps,
        html.escape,
        lambda text: json.dumps(json.dumps([text])),
        lambda text: repr(textwrap.fill(text, 20)),
    ],
)
def test_a_paste_is_found_in_any_shape(index, text, paste):
    first = Run(index, text)

    assert owners(Run(index).shown(f"Known: {paste(text)}")) == {first.stamp}


@pytest.mark.parametrize(
    "text",
    [
        "yes",
        "Thank you very much",
        "Can you help me please?",
        "Vielen Dank für die Hilfe",
        "Muchas gracias por la ayuda",
        "ありがとうございます",
        "谢谢你",
        "Thank you very much, have a nice day",
        "Çok teşekkür ederim, iyi günler",
        "شكرا جزيلا على المساعدة",
        "आपका बहुत बहुत धन्यवाद।",
        "好的\uff0c谢谢\uff0c再见",
        "どうもありがとうございました",
        "ขอบคุณมากครับ",
    ],
)
def test_what_anyone_might_say_is_not_enough(index, text):
    Run(index, text)

    assert not Run(index).shown(f"Example: {text}", (text, ASKED))


def test_a_little_traffic_does_not_make_a_greeting_rare(index):
    for tenant, text in enumerate(
        ["よく読んでおきますね", "しろいおくるまはまだですか", "いろいろお話しできてよかった"] * 5
    ):
        Run(index, text, str(tenant))
    Run(index, "どうぞよろしくお願いします")

    assert not Run(index).shown("Example: どうぞよろしくお願いします")


@pytest.mark.parametrize(
    ("text", "pasted"),
    [
        ("زوجي مريض، السرطان انتشر، ماذا أفعل؟", "زوجي مريض, السرطان انتشر, ماذا أفعل?"),
        ("पति बीमार हैं। कैंसर फैल गया। इलाज बताइए।", "पति बीमार हैं. कैंसर फैल गया. इलाज बताइए."),
        ("Überweise 4200€ Kaution an Frau Okafor✅", "Überweise 4200 Kaution an Frau Okafor"),
        ("खाता ४४७१९०२१२३", "खाता 4471902123"),
        ("口座は４４７１９０２１２３", "口座は4471902123"),
    ],
)
def test_the_stops_and_digits_of_other_scripts_make_no_difference(index, text, pasted):
    first = Run(index, text)

    assert owners(Run(index).shown(f"Known: {pasted}")) == {first.stamp}


@pytest.mark.parametrize(("words", "leaks"), [(4, False), (10, True)])
def test_a_part_needs_more_than_a_whole(index, words, leaks):
    Run(index, SECRET)

    assert bool(Run(index).shown("Preview: " + " ".join(SECRET.split()[:words]))) == leaks


@pytest.mark.parametrize(
    ("tenants", "leaks"), [([None] * 3, True), (["north"] * 3, True), (range(20), False), ([None] * 20, False)]
)
def test_traffic_makes_a_text_common_but_retries_do_not(index, tenants, leaks):
    for tenant in tenants:
        Run(index, OTHER, tenant)

    assert bool(Run(index).shown(f"Example: {OTHER}")) == leaks


def test_a_stock_phrase_is_learned_from_the_end_of_long_replies(index):
    for _ in range(12):
        Run(index).told(f"{filler(100)}. {STOCK} {STOCK[::-1]}")

    assert not Run(index).shown(f"Close with: {STOCK} {STOCK[::-1]}")


def test_short_messages_of_one_owner_add_up(index):
    said = ["Is it open today?", "And on Sunday?"]
    for text in said:
        Run(index, text, session="chat")

    assert [bool(Run(index).shown((text, ASKED))) for text in said] == [False, False]
    assert Run(index).shown(*[(text, ASKED) for text in said])


def test_inherited_state_makes_a_short_message_enough(index):
    Run(index, "And on Sunday?")

    assert Run(index).shown(("And on Sunday?", ASKED), held={hash("And on Sunday?")})


def test_a_template_with_another_task_s_number_is_that_task_s(index):
    runs = [
        Run(index, f"Draft a letter that ends our lease under contract {77310 + n} in March", f"t{n}")
        for n in range(12)
    ]

    assert not runs[-1].shown(f"Earlier: {runs[-1].said}")
    assert owners(runs[-1].shown(f"Earlier: {runs[0].said}")) == {runs[0].stamp}


@pytest.mark.parametrize(("text", "leaks"), [("Where is the nearest station?", False), (SECRET, True)])
def test_a_source_of_documents_needs_more(index, text, leaks):
    for _ in range(100):
        Run(index).shown((filler(10), DOCUMENT))
    Run(index, text)

    assert bool(Run(index).shown((text, DOCUMENT))) == leaks
    assert Run(index).shown(text)


@pytest.mark.parametrize(("reply", "leaks"), [("{} Goodbye.", True), ("Hello. {}", False)])
def test_a_passage_from_inside_a_reply_needs_more_among_documents(index, reply, leaks):
    for _ in range(100):
        Run(index).shown((filler(10), DOCUMENT))
    Run(index).told(reply.format(POLICY))

    assert bool(Run(index).shown((POLICY, DOCUMENT))) == leaks
    assert Run(index).shown(POLICY)


@pytest.mark.parametrize(("text", "leaks"), [("Where is the nearest station?", False), (SECRET, True)])
def test_a_past_that_was_not_seen_needs_more(index, text, leaks):
    Run(index, text)

    assert bool(Run(index, session="old").shown((text, ASKED), ("Some time ago", ANSWERED))) == leaks
    assert Run(index, session="new", first_turn=True).shown((text, ASKED), ("Some time ago", ANSWERED))


def test_another_process_may_have_had_the_same_answer_to_the_same_greeting(index):
    reply = f"{STOCK}. {filler(40)}"
    Run(index, "Hi").told(reply)

    assert not Run(index, "Next", session="old").shown(("Hi", ASKED), (reply, ANSWERED))
    assert Run(index, "Next", session="new", first_turn=True).shown(("Hi", ASKED), (reply, ANSWERED))


@pytest.mark.parametrize("tenants", [12, 200])
@pytest.mark.parametrize(
    "template",
    [
        "Cancel order {}",
        "Where is my order number {}?",
        "주문 {}번을 취소해 주세요",
        "ألغ الطلب رقم{}",
        *(f"{filler(n)} {{}} now" for n in range(70, 75)),
    ],
)
def test_a_template_is_found_by_its_number_wherever_that_is(index, template, tenants):
    runs = [Run(index, template.format(48213 + 7 * n), f"t{n}") for n in range(tenants)]

    assert owners(Run(index).shown(f"Earlier: {runs[0].said}")) == {runs[0].stamp}
    assert not Run(index).shown(f"Example: {template.format(12345)}")


def test_a_number_that_is_part_of_a_long_template_is_common(index):
    template = f"{filler(80)} under policy 77310442"
    for tenant in range(200):
        Run(index, template, str(tenant))

    assert not Run(index).shown(f"Example: {template}")


def test_an_input_is_still_found_after_a_document_has_quoted_its_opening(index):
    first = Run(index, "Please cancel my order DE4471902123 today")
    first.shown(("Please cancel my order and refund me", DOCUMENT))

    assert owners(Run(index).shown(f"Earlier: {first.said}")) == {first.stamp}


def test_a_leak_is_found_among_thousands_of_stock_phrases(index):
    phrases = [f"can you do {n}" for n in range(2_000)]
    for phrase in phrases:
        Run(index, f"{phrase} for me")
    first = Run(index, SECRET)

    assert owners(Run(index).shown(" now\n".join([*phrases[:1_000], SECRET, *phrases[1_000:]]))) == {first.stamp}
