; A terminal with one gang for the cargo work, which it pays by the minute.
(define (domain terminal)
  (:requirements :typing :durative-actions :fluents)
  (:types vessel berth)
  (:predicates (announced ?v - vessel) (berth-ready ?v - vessel) (moored ?v - vessel) (worked ?v - vessel)
               (sailed ?v - vessel)
               (empty ?b - berth) (kept-for ?b - berth ?v - vessel) (gang-free))
  (:functions (cargo-minutes ?v - vessel) (wages))

  (:durative-action prepare-berth
    :parameters (?b - berth ?v - vessel)
    :duration (= ?duration 15)
    :condition (and (at start (announced ?v)) (at start (empty ?b)))
    :effect (and (at start (not (announced ?v))) (at start (not (empty ?b)))
                 (at end (kept-for ?b ?v)) (at end (berth-ready ?v))))

  (:durative-action work-cargo
    :parameters (?v - vessel)
    :duration (= ?duration (cargo-minutes ?v))
    :condition (and (at start (moored ?v)) (at start (gang-free)))
    :effect (and (at start (not (gang-free))) (at end (gang-free)) (at end (worked ?v))
                 (at end (increase (wages) (* 4 (cargo-minutes ?v))))))

  (:durative-action sweep-berth
    :parameters (?b - berth ?v - vessel)
    :duration (= ?duration 10)
    :condition (and (at start (sailed ?v)) (at start (kept-for ?b ?v)))
    :effect (and (at start (not (kept-for ?b ?v))) (at end (empty ?b)))))
