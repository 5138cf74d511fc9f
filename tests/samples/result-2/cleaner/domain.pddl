(define (domain d)
  (:requirements :strips :typing :durative-actions :timed-initial-literals)
  (:predicates
    (cleaned)
    (gate)
    (has-mop))
  (:durative-action fetch-mop
    :parameters ()
    :duration (= ?duration 2)
    :condition (and)
    :effect (and
      (at end (has-mop))))
  (:durative-action swab
    :parameters ()
    :duration (= ?duration 10)
    :condition (and
      (at start (has-mop)))
    :effect (and
      (at end (cleaned))))
  (:durative-action handover-2
    :parameters ()
    :duration (= ?duration 20)
    :condition (and
      (at start (cleaned))
      (over all (gate)))
    :effect (and)))
