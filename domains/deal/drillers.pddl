; What the drillers know how to do. They do not know what the camp uses its fuel for.
(define (domain outpost)
  (:requirements :typing :durative-actions :timed-initial-literals)
  (:types crew drum panel)
  (:predicates (has ?c - crew ?d - drum) (rig ?c - crew) (cored ?c - crew)
               (spare ?c - crew ?p - panel) (daylight) (powered ?c - crew))

  (:durative-action hand-over
    :parameters (?from ?to - crew ?d - drum)
    :duration (= ?duration 10)
    :condition (at start (has ?from ?d))
    :effect (and (at start (not (has ?from ?d))) (at end (has ?to ?d))))

  (:durative-action drill
    :parameters (?c - crew ?d - drum)
    :duration (= ?duration 90)
    :condition (and (at start (rig ?c)) (at start (has ?c ?d)))
    :effect (and (at start (not (has ?c ?d))) (at end (cored ?c))))

  (:durative-action charge-from-panel
    :parameters (?owner ?for - crew ?p - panel)
    :duration (= ?duration 45)
    :condition (and (at start (spare ?owner ?p)) (over all (daylight)))
    :effect (and (at start (not (spare ?owner ?p))) (at end (powered ?for)))))
