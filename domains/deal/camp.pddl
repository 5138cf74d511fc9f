; What the weather camp knows how to do. It has never heard of the drillers' panel.
(define (domain outpost)
  (:requirements :typing :durative-actions :timed-initial-literals)
  (:types crew drum)
  (:predicates (has ?c - crew ?d - drum) (generator ?c - crew) (powered ?c - crew)
               (satellite-overhead) (reported ?c - crew))

  (:durative-action hand-over
    :parameters (?from ?to - crew ?d - drum)
    :duration (= ?duration 10)
    :condition (at start (has ?from ?d))
    :effect (and (at start (not (has ?from ?d))) (at end (has ?to ?d))))

  (:durative-action run-generator
    :parameters (?c - crew ?d - drum)
    :duration (= ?duration 20)
    :condition (and (at start (generator ?c)) (at start (has ?c ?d)))
    :effect (and (at start (not (has ?c ?d))) (at end (powered ?c))))

  (:durative-action send-report
    :parameters (?c - crew)
    :duration (= ?duration 5)
    :condition (and (at start (powered ?c)) (over all (satellite-overhead)))
    :effect (at end (reported ?c))))
