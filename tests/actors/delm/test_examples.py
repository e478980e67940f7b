import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"


def test_a_question_over_a_folder_is_answered_with_a_quotation(tmp_path, capsys):
    (tmp_path / "bees.txt").write_text(
        "Workers live for some weeks. A queen may live\nfor five years."
    )
    (tmp_path / "ants.md").write_text("# Ants\n\nAnts follow trails that others have laid down.")
    main = runpy.run_path(str(EXAMPLES / "ask_folder.py"))["main"]
    main(tmp_path, "How many years does a queen live?")
    assert capsys.readouterr().out.startswith("bees.txt: A queen may live for five years.\n")


def test_opportunism_reads_the_same_sentence_in_fewer_turns_than_first_in_first_out():
    hearsay = runpy.run_path(str(EXAMPLES / "hearsay.py"))
    for sentence in map(hearsay["sentence_for"], range(3)):
        keen, plain = (hearsay["solve"](sentence, keen) for keen in (True, False))
        assert [hearsay["best"](o.board).value.text for o in (keen, plain)] == [sentence] * 2
        assert keen.turns < plain.turns / 2


def test_the_board_only_team_agrees_on_a_timetable_that_no_critic_objects_to():
    example = runpy.run_path(str(EXAMPLES / "timetable.py"))
    board = example["team"].run(simulate=True).board
    first, *_, last = (entry.value.hours for entry in board.observe(example["Plan"]))
    assert first["leases"] == 9 != last["leases"]
    assert len({last["journals"], last["replay"], last["folds"]}) == 3
    assert [entry.value.agreed for entry in board.observe(example["Decision"])] == [True]
