(define (domain d)
  (:requirements :strips :typing :durative-actions :preferences)
  (:predicates
    (made0)
    (made1)
    (made2))
  (:durative-action handover-1
    :parameters ()
    :duration (= ?duration 4)
    :condition (and)
    :effect (and
      (at end (made2))))
  (:durative-action handover-2
    :parameters ()
    :duration (= ?duration 4)
    :condition (and)
    :effect (and
      (at end (made0)))))
