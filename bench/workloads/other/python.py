"""Held-out mix: parsing and walking syntax trees, diffs, heaps, fractions, pickles, CSV, a backtracking search."""
import ast
import csv
import dataclasses
import datetime
import difflib
import fractions
import heapq
import io
import itertools
import pickle
import textwrap
import zlib
from typing import Iterator


@dataclasses.dataclass(order=True, frozen=True)
class Job:
    due: datetime.date
    name: str
    share: fractions.Fraction


class Renamer(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(node.id[::-1] if len(node.id) == 3 else node.id, node.ctx)


def program(seed: int) -> str:
    template = "def f{0}(abc, k={1}):\n    while abc > {2}:\n        k += [v * {1} for v in (abc, k)][1]\n    return k\n"
    return "".join(template.format(i, i * seed % 17, i * i % 23) for i in range(40))


def refactor(seed: int) -> object:
    before = program(seed)
    after = ast.unparse(Renamer().visit(ast.parse(before)))
    changes = list(difflib.unified_diff(before.splitlines(), after.splitlines()))
    similarity = difflib.SequenceMatcher(None, before[:600], after[:600]).ratio()
    return (
        len(changes),
        round(similarity, 4),
        len(compile(after, "after", "exec").co_consts),
        textwrap.wrap(after)[-1],
    )


def schedule(seed: int) -> object:
    start = datetime.date(2000, 1, 1)
    queue: list[Job] = []
    for i in range(1, 700):
        due = start + datetime.timedelta(days=i * i * seed % 9001)
        heapq.heappush(queue, Job(due, "job %x" % i, fractions.Fraction(seed, i)))
    queue = pickle.loads(pickle.dumps(queue))
    sheet = io.StringIO()
    jobs = [heapq.heappop(queue) for _ in range(len(queue))]
    for year, group in itertools.groupby(jobs, lambda job: job.due.year):
        csv.writer(sheet).writerow([year, sum(job.share for job in group)])
    return [len(row["total"]) for row in csv.DictReader(sheet.getvalue().splitlines(), ["year", "total"])]


def queens(size: int, placed: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    if len(placed) == size:
        yield placed
    for column in range(size):
        if all(abs(column - other) not in (0, len(placed) - row) for row, other in enumerate(placed)):
            yield from queens(size, (*placed, column))


def life(steps: int) -> int:
    cells = {(1, 0), (2, 0), (0, 1), (1, 1), (1, 2)}
    for _ in range(steps):
        neighbours: dict[tuple[int, int], int] = {}
        for (x, y), dx, dy in itertools.product(cells, (-1, 0, 1), (-1, 0, 1)):
            neighbours[x + dx, y + dy] = neighbours.get((x + dx, y + dy), 0) + 1
        cells = {cell for cell, count in neighbours.items() if count == 3 or count == 4 and cell in cells}
    return len(cells)


for seed in range(1, 61):
    print(zlib.crc32(ascii((refactor(seed), schedule(seed), max(queens(7)), life(60 + seed))).encode()))
