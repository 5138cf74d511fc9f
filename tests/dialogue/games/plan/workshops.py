"""Seeded workshop scenarios in which nobody has a planner, and every given plan was made by rule of thumb.

Jobs are cut and then painted, each on one of two machines, and are then sent. The faster way is always the dearer.
"""

from pathlib import Path
from random import Random

DOMAIN = """(define (domain workshop) (:requirements :typing :durative-actions :fluents)
  (:types job machine stage) (:constants raw cut painted - stage)
  (:predicates (idle ?m - machine) (turns ?m - machine ?from ?to - stage) (is ?j - job ?s - stage)
               (polished ?j - job) (sent ?j - job))
  (:functions (minutes ?j - job ?m - machine) (price ?m - machine) (spent))
  (:durative-action work :parameters (?j - job ?m - machine ?from ?to - stage)
    :duration (= ?duration (minutes ?j ?m))
    :condition (and (at start (idle ?m)) (at start (is ?j ?from)) (at start (turns ?m ?from ?to)))
    :effect (and (at start (not (idle ?m))) (at start (not (is ?j ?from)))
                 (at end (idle ?m)) (at end (is ?j ?to)) (at end (increase (spent) (price ?m)))))
  (:durative-action polish :parameters (?j - job) :duration (= ?duration 10)
    :condition (at start (is ?j painted)) :effect (and (at end (polished ?j)) (at end (increase (spent) 7))))
  (:durative-action courier :parameters (?j - job) :duration (= ?duration 15)
    :condition (at start (is ?j painted)) :effect (and (at end (sent ?j)) (at end (increase (spent) 30))))
  (:durative-action post :parameters (?j - job) :duration (= ?duration 40)
    :condition (at start (is ?j painted)) :effect (and (at end (sent ?j)) (at end (increase (spent) 8)))))
"""
MACHINES = {"saw": "raw cut", "laser": "raw cut", "brush": "cut painted", "booth": "cut painted"}
PRICES = {"saw": 5, "laser": 20, "brush": 5, "booth": 15}
TASTES = ['["time", "money"]', '["money", "time"]', '["time"]', '["money"]']


def workshop(folder, seed, jobs=4, breakdown=0.3):
    """Write a scenario of two or three agents, and return its path. One may have seen a machine break down."""
    random, folder = Random(seed), Path(folder, f"workshop-{seed}")
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"j{number}" for number in range(1, jobs + 1)]
    minutes = {(j, m): random.randint(20, 60) // (1 + (PRICES[m] > 5)) for j in names for m in MACHINES}
    broken = random.choice(list(MACHINES)) if random.random() < breakdown else None
    files = {"domain.pddl": DOMAIN, "scenario.toml": 'format = 1\n[values.money]\nminimize = "(spent)"\n'}
    for agent in ("ann", "bob", "cyd")[: random.randint(2, 3)]:
        files[f"{agent}.pddl"] = _problem(names, minutes, broken if agent == "bob" else None)
        working = [machine for machine in MACHINES if agent != "bob" or machine != broken]
        files |= {f"{agent}-{number}.plan": _dispatched(names, minutes, working, random) for number in (1, 2)}
        files["scenario.toml"] += (
            f'[agents.{agent}]\ndomain = "domain.pddl"\nproblem = "{agent}.pddl"\n'
            f'plans = ["{agent}-1.plan", "{agent}-2.plan"]\nprefers = {random.choice(TASTES)}\n'
            f'confidence = "{"observed" if agent == "bob" else "reported"}"\n'
        )
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / "scenario.toml"


def _problem(jobs, minutes, broken):
    init = [f"(is {job} raw)" for job in jobs] + [
        f"(= (minutes {j} {m}) {n})" for (j, m), n in minutes.items()
    ]
    init += [f"(idle {machine}) (= (price {machine}) {price})" for machine, price in PRICES.items()]
    init += [f"(turns {machine} {stages})" for machine, stages in MACHINES.items() if machine != broken]
    return f"""(define (problem day) (:domain workshop)
      (:objects {" ".join(jobs)} - job {" ".join(MACHINES)} - machine)
      (:init (= (spent) 0) {" ".join(init)}) (:goal (and {" ".join(f"(sent {job})" for job in jobs)})))"""


def _dispatched(jobs, minutes, working, random):
    """The jobs in any order, each step on any machine, and as early as that machine is free."""
    free, lines = dict.fromkeys(MACHINES, 0), []
    for job in random.sample(jobs, len(jobs)):
        ready = 0
        for stages in dict.fromkeys(MACHINES.values()):
            machine = random.choice([machine for machine in working if MACHINES[machine] == stages])
            start = max(ready, free[machine])
            lines.append(f"{start:.2f}: (work {job} {machine} {stages}) [{minutes[job, machine]}]")
            ready = free[machine] = start + minutes[job, machine] + 0.01
        lines += [f"{ready:.2f}: (polish {job}) [10]"] * (random.random() < 0.2)
        lines.append(f"{ready:.2f}: " + random.choice([f"(courier {job}) [15]", f"(post {job}) [40]"]))
    return "\n".join(lines) + "\n"
