"""What a model might write for the kitchen's skills, whichever way it is reached."""

import re

# None of these shares a telling word with its skill, so only teaching can route them.
MESSAGES = {
    "brine-ratio": ["my kimchi went mushy", "kimchi keeps going soft", "why is this kimchi mushy again"],
    "proof-timer": [
        "is my focaccia ready",
        "focaccia looks flat, wait longer?",
        "when can the focaccia go in",
    ],
    "wine-pairing": ["what do i uncork tonight", "uncork something for the boss", "guests at 8, uncork what"],
    "shopping-list": ["costco run tomorrow", "what do i grab at costco", "heading to costco, remind me"],
}
NO_SKILL = ["thanks, that worked", "undo the last change", "rename foo to bar"]


def subject(text):
    """The skill that a request asks messages for; None if it asks for those that need none."""
    asked = re.search(r'who need the skill "(?:\w+:)?(.*?)"', text)
    return asked and asked[1]


def write_messages(request):
    skill = subject(request.text)
    messages = MESSAGES.get(skill, [f"{skill} job {n}" for n in range(3)]) if skill else NO_SKILL
    if "Imagine a different person" in request.text:  # for a suite: one repeats what was taught
        messages = [messages[0], *(f"quick one: {message}" for message in messages[1:])]
    return "\n".join(f"{number}. {message}" for number, message in enumerate(messages, 1))
