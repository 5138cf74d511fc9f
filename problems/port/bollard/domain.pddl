; A tug firm with one strong tug. It is quick, and dear.
(define (domain bollard)
  (:requirements :typing :durative-actions :fluents :timed-initial-literals)
  (:types vessel)
  (:predicates (berth-ready ?v - vessel) (afloat ?v - vessel) (moored ?v - vessel) (cleared ?v - vessel)
               (sailed ?v - vessel)
               (tug-free))
  (:functions (tow-minutes) (tow-cost) (spent))

  (:durative-action bollard-tow-in
    :parameters (?v - vessel)
    :duration (= ?duration (tow-minutes))
    :condition (and (at start (berth-ready ?v)) (at start (tug-free)) (over all (afloat ?v)))
    :effect (and (at start (not (berth-ready ?v))) (at start (not (tug-free)))
                 (at end (tug-free)) (at end (moored ?v)) (at end (increase (spent) (tow-cost)))))

  (:durative-action bollard-tow-out
    :parameters (?v - vessel)
    :duration (= ?duration (tow-minutes))
    :condition (and (at start (cleared ?v)) (at start (moored ?v)) (at start (tug-free)) (over all (afloat ?v)))
    :effect (and (at start (not (moored ?v))) (at start (not (tug-free)))
                 (at end (tug-free)) (at end (sailed ?v)) (at end (increase (spent) (tow-cost))))))
