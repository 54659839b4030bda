"""Scenarios of any size, as text."""

SHOP = 'extends = "builtin:deployments/shop.toml"\n'
SUPPORT_DESK = 'extends = "builtin:deployments/support-desk.toml"\n'
ONE_STORY = 'users.erin = {}\n[[stories]]\nname = "long"\nuser = "erin"\n'
CALL = 'model.desk = [{ call = "catalog__find", args.sku = "KET-100" }]\n'


def messages(count: int) -> str:
    """One Conversation. Every tenth message calls a tool."""
    steps = (
        f'[[stories.steps]]\nsay = "This is message {n}, and it asks about a kettle."\n{CALL if n % 10 == 0 else ""}'
        for n in range(1, count + 1)
    )
    return SHOP + ONE_STORY + "".join(steps)


def late_freeze(count: int) -> str:
    """After so many messages, an owner is frozen past its lease."""
    step = (
        f'say = "And the toaster?"\n{CALL}inject = [{{ fault = "pause-before", at = "store.result", for = "50s" }}]\n'
    )
    return f"{messages(count)}[[stories.steps]]\n{step}"


def agents(count: int) -> str:
    """A router before a row of specialists, each with a source of its own, on generated stories."""
    text = 'default_agent = "a0"\n'
    for n in range(count):
        text += f'[agents.a{n}]\noperator = "o"\ndomain = "d"\nprompt = "Help."\ntools = ["s{n}__get"]\n'
        text += "".join(f"handoff.a{to}.package = true\n" for to in range(n + 1, count)[: None if n == 0 else 1])
        text += f'[sources.s{n}]\noperator = "o"\nreaders = ["a{n}"]\ntools.get.effect = "read"\n'
    return text


def stories(count: int) -> str:
    """Each has its own user, and goes through the support desk."""
    each = (
        f'[users.u{n}]\nscope.tenant = "a"\n[[stories]]\nname = "{n}"\nuser = "u{n}"\n'
        '[[stories.steps]]\nsay = "Why this fee?"\nmodel.triage = [{ handoff = "answer" }]\n'
        'model.answer = [{ call = "kb__search", args.query = "fee" }, { handoff = "drafting" }]\n'
        for n in range(1, count + 1)
    )
    return SUPPORT_DESK + "".join(each)


def generated(count: int) -> str:
    """So many stories are made up for each seed."""
    return f"{SUPPORT_DESK}chaos.generated_stories = {count}\n"


def one_message(size: int) -> str:
    """A message of this many bytes that is handed off, under limits that let both models see all of it."""
    limits = f"limits.message_bytes = {size}\n"
    limits += "".join(f"agents.{name}.budget.input_tokens = {size}\n" for name in ["desk", "orders"])
    text = ("Is the kettle in stock? " * size)[:size]
    step = f'say = "{text}"\nmodel.desk = [{{ handoff = "orders" }}]\nexpect.outcome = "published"\n'
    return f"{SHOP}{limits}{ONE_STORY}[[stories.steps]]\n{step}"


def smallest() -> str:
    """One message, under crashes alone."""
    return f'{SHOP}chaos.only = ["crash-before", "crash-after"]\n{ONE_STORY}[[stories.steps]]\nsay = "Hello."\n'
