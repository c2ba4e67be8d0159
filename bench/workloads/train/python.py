"""Training mix: json, re, dicts, sorting, calls, classes, generators, exceptions."""
import collections, json, random, re, zlib
from typing import Any, Iterator

rng = random.Random(1)
words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(3000)]


class Vec:
    def __init__(self, x: float, y: float) -> None:
        self.x, self.y = x, y

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y)

    @property
    def norm(self) -> Any:
        return (self.x * self.x + self.y * self.y) ** 0.5


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def primes(limit: int) -> Iterator[int]:
    composite: set[int] = set()
    for n in range(2, limit):
        if n not in composite:
            yield n
            composite.update(range(n * n, limit, n))


def one_round() -> object:
    records: list[dict[str, Any]]
    records = [{"id": i, "name": rng.choice(words), "tags": rng.sample(words, 3), "score": rng.random()}
               for i in range(2000)]
    records = json.loads(json.dumps(records, indent=1, sort_keys=True))
    records.sort(key=lambda r: (r["name"], -r["score"]))
    text = " ".join(f"{r['name'].title()}-{r['id']:05d} {','.join(r['tags'])}" for r in records)
    counts = collections.Counter(m.group(1).lower() for m in re.finditer(r"\b([A-Za-z]+)(?:-\d+)?", text))
    index = collections.defaultdict(list)
    for position, word in enumerate(re.sub(r"[aeiou]+", lambda m: m[0].upper(), text).split()):
        index[word[:2]].append(position)
    total, errors = Vec(0, 0.0), 0
    for r in records * 5:
        total += Vec(r["id"] % 7, r["score"])
        try:
            int(r["name"] if r["id"] % 9 == 0 else str(r["id"]))
        except ValueError:
            errors += 1
    return counts.most_common(3), sorted(index)[:9], round(total.norm), errors, fib(22), sum(primes(30000))


print(zlib.crc32(repr([one_round() for _ in range(45)]).encode()))
