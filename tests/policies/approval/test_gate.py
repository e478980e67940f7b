import anyio
import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import Approval, BadInput, Team, connect, open_hive, read_journal
from hivespace_policies.approval import ApprovalPolicy, Revocation, Rule, authorize

pytestmark = pytest.mark.anyio
POLICY = ApprovalPolicy([Rule("allow", root="tmp"), Rule("deny", root="secrets")], approver="dana")


@attrs.frozen
class Write:
    path: str
    delay: float = 0
    timeout: float | None = None
    call: str | None = None


def team_with(policy=POLICY):
    team = Team()

    @team.actor(claims=Write, copies=4)
    async def writer(turn, entry):
        job = entry.value
        await turn.sleep(job.delay)
        options = {"effect": "mutating", "path": True, "timeout": job.timeout, "call": job.call}
        decision = await authorize(turn, policy, "write", job.path, **options)
        turn.post(("decided", decision.reason))

    return team


async def attempt(hive, job, answer=None):
    """The reason for the decision on `job`. `answer` is given if, and only if, dana is asked."""
    await hive.post(Write(job) if isinstance(job, str) else job)
    outcome = await hive.run()
    assert (outcome.reason == "waiting") == (answer is not None)
    if answer is not None:
        await hive.approve(outcome.board.approvals()[0], answer, by="dana")
        outcome = await hive.run()
    return outcome.board.observe(("decided", str))[-1].value[1]


@pytest.fixture
async def hive():
    async with open_hive(team_with(), simulate=True) as hive:
        yield hive


async def test_rules_decide_without_asking_and_dots_do_not_get_round_them(hive):
    paths = ["tmp/a", "./secrets//./key", "tmp/../secrets/key"]
    reasons = [await attempt(hive, path) for path in paths]
    assert reasons == ["policy", "policy_denied", "malformed_request"]


async def test_a_yes_covers_one_call_unless_it_says_more(hive):
    assert await attempt(hive, Write("src/a", call="c1"), True) == "approved"
    assert await attempt(hive, Write("src/a", call="c1")) == "grant"
    assert await attempt(hive, "src/a", Approval(True, scope="action")) == "approved"
    assert await attempt(hive, "src/a") == "grant"
    assert await attempt(hive, "src/b", Approval(True, scope="resource:src")) == "approved"
    assert await attempt(hive, "src/c/d") == "grant"
    assert await attempt(hive, "docs/a", False) == "refused"


async def test_a_resource_that_does_not_hold_the_target_grants_nothing_more(hive):
    assert await attempt(hive, "src/a", Approval(True, scope="resource:docs")) == "approved"
    assert await attempt(hive, "docs/a", False) == "refused"


async def test_new_direction_ends_a_refusal_and_not_a_grant(hive):
    await attempt(hive, "yes", Approval(True, scope="action"))
    await attempt(hive, "no", Approval(False, scope="action"))
    assert await attempt(hive, "no") == "remembered_refusal"
    await hive.post("try again", author="dana")
    assert await attempt(hive, "yes") == "grant"
    assert await attempt(hive, "no", True) == "approved"


async def test_an_agents_words_start_no_epoch(hive):
    await attempt(hive, "no", Approval(False, scope="action"))
    await hive.add(lambda turn: turn.post("try again"), name="bob", start=True)
    assert await attempt(hive, Write("no", delay=1)) == "remembered_refusal"


async def test_a_grant_expires_and_can_be_revoked(hive):
    await attempt(hive, "a", Approval(True, scope="action", ttl=60))
    assert await attempt(hive, Write("a", delay=59)) == "grant"
    assert await attempt(hive, Write("a", delay=1), Approval(True, scope="action")) == "approved"
    await hive.post(Revocation(hive.observe(Approval)[-1].seq), author="dana")
    assert await attempt(hive, "a", False) == "refused"


async def test_silence_past_the_timeout_is_a_denial(hive):
    assert await attempt(hive, Write("a", timeout=3600)) == "timeout"


async def test_only_the_approver_can_answer_and_an_agent_never(hive):
    await hive.post(Write("a"))
    [request] = (await hive.run()).board.approvals()
    for name in ("writer", "eve"):
        with pytest.raises(BadInput):
            await hive.approve(request, by=name)
    await hive.add(lambda turn: turn.reply(request, Approval(True)), name="bob", start=True)
    outcome = await hive.run()
    assert (outcome.failures[0].actor, outcome.failures[0].error) == ("bob", "BadInput")
    assert outcome.board.approvals() == [request]


async def test_an_approver_with_an_actors_name_is_no_person():
    async with open_hive(team_with(ApprovalPolicy(approver="writer")), simulate=True) as hive:
        assert await attempt(hive, "a") == "no_approver"


answers = st.builds(
    Approval, st.booleans(), scope=st.sampled_from(["call", "action", "resource:a"])
)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(["a/x", "a/y", "b"]), answers), min_size=3, max_size=5))
def test_answers_folded_as_they_come_equal_answers_folded_after_each_restart(
    tmp_path_factory, jobs
):
    async def one(hive, path, answer):
        await hive.post(Write(path))
        for request in (await hive.run()).board.approvals():
            await hive.approve(request, answer, by="dana")
        return [e.value for e in (await hive.run()).board.observe(("decided", str))]

    async def compare():
        journal = tmp_path_factory.mktemp("gate") / "run.db"
        async with open_hive(team_with(), simulate=True) as kept:
            for job in jobs:
                async with open_hive(team_with(), journal, simulate=True) as reopened:
                    assert await one(reopened, *job) == await one(kept, *job)

    anyio.run(compare)


def test_a_request_waits_once_across_restarts_for_an_answer_from_outside(tmp_path):
    journal = tmp_path / "run.db"
    assert [team_with().run(Write("a"), journal=journal).reason for _ in "12"] == ["waiting"] * 2
    with read_journal(journal) as history:
        [request] = history.board.approvals()
    with connect(journal) as remote:
        remote.approve(request.seq, by="dana")
    [decided] = team_with().run(journal=journal).board.observe(("decided", str))
    assert decided.value == ("decided", "approved")


def test_bare_rules_are_not_taken_for_a_policy():
    with pytest.raises(BadInput, match="takes an ApprovalPolicy"):
        team_with([Rule("allow")]).run(Write("a"), simulate=True, on_error="raise")
