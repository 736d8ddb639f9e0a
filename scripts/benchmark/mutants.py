"""How many wrong one-instruction edits of ggml's shaders are stopped from a single capture."""

import itertools
import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Iterable, Iterator, Optional, TypeVar

from corpus import TIMEOUT_S, Pipeline, explanation, judge, pipelines
from mutator import Mutation, Mutator
from results import table
from rig import Rig, execute

Item = TypeVar("Item")


@dataclass
class Target:
    pipeline: Pipeline
    mutator: Mutator
    mutations: list[Mutation]
    abandoned: bool = False  # Set once a mutant fails to run, so that the device is spared more.


@dataclass
class Outcome:
    pipeline: Pipeline
    mutation: Mutation
    changes_on: list[Path]  # The other captures on which its output differs.
    problem: str = ""  # Why it is not known whether it changes the output.
    quick: str = ""  # Its status on the designated capture, with and without --quick.
    status: str = ""


def best_covered(found: list[Pipeline]) -> list[Pipeline]:
    """The pipeline of each shader that has the most captures, and after those the runners-up."""
    by_shader = defaultdict(list)
    for pipeline in sorted(found, key=lambda pipeline: -len(pipeline.others)):
        by_shader[pipeline.shader].append(pipeline)
    return list(in_turns(same_shader[:2] for same_shader in by_shader.values()))


def dead_blocks(rig: Rig, pipeline: Pipeline) -> set[int]:
    """The blocks that neither the designated capture nor the first two others reach."""
    counts: Counter[int] = Counter()
    for capture in [pipeline.designated, *pipeline.others[:2]]:
        options = ["--no-source", "--timeout", str(TIMEOUT_S)]
        for block in rig.vkreplay("branches", capture, *options)["blocks"]:
            counts[block["block"]] += block["invocations"]
    return {block for block, count in counts.items() if count == 0}


def target_of(rig: Rig, pipeline: Pipeline) -> Target:
    """The captured shader must pass, or else every mutant would count as stopped."""
    if len(pipeline.others) < 2:
        raise RuntimeError("it has fewer than two other captures")
    same = pipeline.designated / "shader.spv"
    (entry,) = judge(rig, [pipeline.designated], "--spirv", same)
    if entry["status"] != "ok":
        raise RuntimeError(f"the captured shader is {entry['status']}: {explanation(entry)}")
    entries = judge(rig, pipeline.others, "--quick", "--spirv", same)
    exact = [entry["check"]["verdict"] == "bit-exact" for entry in entries]
    if sum(exact) < 2:
        raise RuntimeError("fewer than two other captures replay bit-exactly")
    pipeline = replace(pipeline, others=list(itertools.compress(pipeline.others, exact)))
    mutator = Mutator(pipeline.code, pipeline.robust)
    seed = (rig.seed, pipeline.designated.name)
    return Target(pipeline, mutator, mutator.mutations(seed, dead_blocks(rig, pipeline)))


def in_turns(sequences: Iterable[Iterable[Item]]) -> Iterator[Item]:
    for turn in itertools.zip_longest(*sequences):
        yield from (item for item in turn if item is not None)


def chosen(targets: list[Target]) -> Iterator[tuple[Target, Mutation]]:
    """Shaders take turns, and so do a shader's pipelines. No mutant comes twice."""
    by_shader = defaultdict(list)
    for target in targets:
        by_shader[target.pipeline.shader].append([(target, one) for one in target.mutations])
    seen = set()
    for target, mutation in in_turns(in_turns(lists) for lists in by_shader.values()):
        if (target.pipeline.shader, mutation) not in seen:
            seen.add((target.pipeline.shader, mutation))
            yield target, mutation


def outcome_of(rig: Rig, target: Target, mutation: Mutation, file: Path) -> Outcome:
    pipeline = target.pipeline
    file.write_bytes(target.mutator.apply(mutation))
    execute(["spirv-val", "--scalar-block-layout", file])
    captures = [pipeline.designated, *pipeline.others]
    own, *others = judge(rig, captures, "--quick", "--spirv", file)
    wrong = [entry["status"] == "wrong" for entry in others]
    outcome = Outcome(pipeline, mutation, list(itertools.compress(pipeline.others, wrong)))
    if any(entry["status"] == "failed" for entry in (own, *others)):
        target.abandoned = True
    if not outcome.changes_on:
        unclear = (entry for entry in others if entry["check"]["verdict"] != "bit-exact")
        outcome.problem = next(map(explanation, unclear), "")
    # The deeper checks only add findings, so they cannot pass what --quick stops.
    outcome.quick = outcome.status = own["status"]
    if outcome.changes_on and outcome.quick == "ok":
        outcome.status = judge(rig, [pipeline.designated], "--spirv", file)[0]["status"]
    return outcome


def share(part: int, whole: int) -> str:
    return f"{part} ({part / whole:.1%})" if whole else "0"


def report(outcomes: list[Outcome], planned: int) -> None:
    changing = [one for one in outcomes if one.changes_on]
    stopped = [one for one in changing if one.status != "ok"]
    statuses = Counter(one.status for one in stopped)
    shaders = {one.pipeline.shader for one in outcomes}
    table(
        f"Mutants of {len(shaders)} shaders",
        ["figure", "value"],
        [
            ["mutants run", f"{len(outcomes)} of {planned}"],
            ["not known whether they change the output", sum(bool(o.problem) for o in outcomes)],
            ["change the output on another capture", len(changing)],
            ["stopped from one capture (target: 98%)", share(len(stopped), len(changing))],
            ["their statuses", ", ".join(f"{n} {status}" for status, n in statuses.items())],
            ["stopped with --quick", share(sum(o.quick != "ok" for o in changing), len(changing))],
        ],
    )
    rows = []
    for kind, count in Counter(one.mutation.kind for one in outcomes).most_common():
        of_kind = [one for one in changing if one.mutation.kind == kind]
        survivors = Counter(one.pipeline.name for one in of_kind if one.status == "ok")
        names = ", ".join(f"{name} ({n})" for name, n in survivors.most_common())
        rows.append([kind, count, len(of_kind), sum(survivors.values()), names])
    table("By kind", ["kind", "mutants", "change the output", "survive", "survivors in"], rows)
    problems = Counter((one.pipeline.name, one.problem[:200]) for one in outcomes if one.problem)
    if problems:
        undecided = [[*key, count] for key, count in problems.items()]
        table("Not known", ["shader", "reason", "mutants"], undecided)


def record(outcome: Outcome, file: Path) -> dict[str, Any]:
    return {
        "file": str(file),
        "kind": outcome.mutation.kind,
        "offset_bytes": 4 * outcome.mutation.offset,
        "designated": str(outcome.pipeline.designated),
        "changes_on": list(map(str, outcome.changes_on)),
        "problem": outcome.problem,
        "quick": outcome.quick,
        "status": outcome.status,
    }


def mutants(rig: Rig) -> None:
    start = time.monotonic()
    folder = rig.work / "mutants"
    folder.mkdir(exist_ok=True)

    def prepare(pipeline: Pipeline) -> Optional[Target]:
        try:
            # Leave the mutants some time, however slowly the driver compiles.
            if time.monotonic() - start > rig.time_limit_s / 2:
                raise RuntimeError("the time limit is near")
            return target_of(rig, pipeline)
        except RuntimeError as error:
            print(f"Left out {pipeline.designated.name}: {' '.join(str(error).split())[:400]}")
            return None

    targets = list(filter(None, rig.in_parallel(prepare, best_covered(pipelines(rig)))))
    print(f"{len(targets)} pipelines are ready after {time.monotonic() - start:.0f} s.")
    jobs = list(itertools.islice(chosen(targets), rig.mutant_count))

    def run(number: int) -> Optional[Outcome]:
        target, mutation = jobs[number]
        if target.abandoned or time.monotonic() - start > rig.time_limit_s:
            return None
        file = folder / f"{number}.spv"
        try:
            outcome = outcome_of(rig, target, mutation, file)
        except RuntimeError as error:
            outcome = Outcome(target.pipeline, mutation, [], " ".join(str(error).split()))
        file.with_suffix(".json").write_text(json.dumps(record(outcome, file)) + "\n")
        return outcome

    report(list(filter(None, rig.in_parallel(run, range(len(jobs))))), len(jobs))
    for target in targets:
        if target.abandoned:
            print(f"A mutant of {target.pipeline.name} failed to run, so the rest were left out.")
