"""A makespan that no schedule could beat."""

from collections.abc import Mapping

from .workers import Workers
from .workload import MICRO, Workload, longest_path


def lower_bound(
    workload: Workload, completed: Mapping[int, tuple[int, float]], workers: Workers
) -> float:
    """For the tasks that were completed, at the sizes that they turned out to have.

    It is the largest of three: the longest path with each task on the fastest worker that could
    do it, all the work over all the speed, and each skill's work over the speed that has it.
    """
    tasks = workload.tasks
    able = {task.skill: task for task in tasks}
    teams = {skill: [w for w in workers if w.can(task)] for skill, task in able.items()}
    fastest = {skill: max(w.speed for w in team) for skill, team in teams.items()}
    work = dict.fromkeys(teams, 0.0)
    lengths: dict[str, int] = {}
    for number in sorted(completed):
        task, (length, speed) = tasks[number], completed[number]
        work[task.skill] += length * speed
        lengths[task.id] = int(length * (speed / fastest[task.skill]))
    done = workload.reached(lengths)
    path = longest_path(done, [lengths.get(task.id, 0) for task in done])
    shares = [work[skill] / sum(w.speed * w.count for w in team) for skill, team in teams.items()]
    shares.append(sum(work.values()) / sum(w.speed * w.count for w in workers))
    return round(max(path, *shares)) / MICRO
