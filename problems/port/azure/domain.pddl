; A shipping line. It announces a ship once that is at the anchorage, and clears it after the cargo work.
(define (domain azure)
  (:requirements :typing :durative-actions :timed-initial-literals)
  (:types vessel)
  (:predicates (announced ?v - vessel) (worked ?v - vessel) (cleared ?v - vessel) (sailed ?v - vessel)
               (ours ?v - vessel) (at-anchor ?v - vessel))

  (:durative-action give-notice
    :parameters (?v - vessel)
    :duration (= ?duration 10)
    :condition (at start (at-anchor ?v))
    :effect (and (at start (not (at-anchor ?v))) (at end (announced ?v))))

  (:durative-action clear-customs
    :parameters (?v - vessel)
    :duration (= ?duration 20)
    :condition (and (at start (ours ?v)) (at start (worked ?v)))
    :effect (at end (cleared ?v))))
