from hivespace_actors.coding import team
from hivespace_actors.coding.values import MergeResult
from tests.actors.coding.exploration import explored


def test_no_schedule_or_fault_merges_anything_unverified_or_twice():
    found, faults = explored(40)
    assert found.ok, found.failure
    assert found.runs == 40 and faults == {"check", "conflict", "merged check"}


def test_nothing_is_merged_that_a_person_has_not_allowed():
    found, faults = explored(10, approve=True)
    assert found.ok and "person" in faults, found.failure


def test_the_same_search_catches_a_merger_that_does_not_check_again(monkeypatch):
    async def careless(turn, request):
        combined = await turn.work(turn.deps.combine, request.value.key, request.value.commit)
        commit = combined.commit or request.value.commit
        await turn.work(turn.deps.advance, request.value.key, combined.tip, commit)
        turn.reply(request, MergeResult(combined.commit))

    monkeypatch.setattr(team, "merge", careless)
    assert explored(5)[0].failure.kind == "invariant"
