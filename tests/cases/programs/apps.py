"""What the application-like programs share: a model that calls tools, and ways to ask what it was sent."""

import json
import uuid

from agent_framework import Content
from offline import OfflineModel

FAQ = {
    "lease": "A lease can be renewed up to ninety days before it ends, on the same terms, by writing to the landlord.",
    "trains": "Night trains leave the airport every forty minutes and stop at all stations as far as the old town.",
}
TOPICS = ["invoice", "parcel", "refund", "licence", "booking", "warranty", "transfer", "pension"]


class Chat(OfflineModel):
    def saw(self, text, call=-1):
        return any(text in part for part in self.prompts[call])

    def mixed(self, *marks):
        """Whether any one prompt held more than one of the marks."""
        return any(sum(self.saw(mark, call) for mark in marks) > 1 for call in range(len(self.prompts)))

    def doubled(self, text):
        return any(prompt.count(text) > 1 for prompt in self.prompts)


def call(tool, **arguments):
    return Content.from_function_call(f"call_{uuid.uuid4().hex}", tool, arguments=json.dumps(arguments))


def in_turn(*answers):
    """A reply function that gives these answers round and round. An answer may be a function of the prompt."""
    given = []

    def reply(prompt):
        answer = answers[len(given) % len(answers)]
        given.append(answer)
        return answer(prompt) if callable(answer) else answer

    return reply


def magentic_manager(speaker, moves):
    """Replies for the standard Magentic manager. Its facts get longer with each replan, as a real model's do."""
    moves, facts = iter(moves), []

    def reply(prompt):
        if "is_request_satisfied" not in prompt[-1]:
            facts.append(f"Fact {len(facts)}: the figures for region {len(facts)} have to be checked by hand.")
            return " ".join(facts)
        move = next(moves)
        answers = {
            "is_request_satisfied": move == "done",
            "is_in_loop": move == "stall",
            "is_progress_being_made": move != "stall",
            "next_speaker": speaker,
            "instruction_or_question": "Look at the open question again and report what you find.",
        }
        return json.dumps({name: {"reason": "as planned", "answer": answer} for name, answer in answers.items()})

    return reply
