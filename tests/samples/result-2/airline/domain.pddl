(define (domain d)
  (:requirements :strips :typing :durative-actions :timed-initial-literals :constraints)
  (:predicates
    (cleaned)
    (gate)
    (briefed)
    (seated))
  (:durative-action brief
    :parameters ()
    :duration (= ?duration 30)
    :condition (and)
    :effect (and
      (at end (briefed))))
  (:durative-action seat
    :parameters ()
    :duration (= ?duration 20)
    :condition (and
      (at start (cleaned))
      (at start (briefed))
      (over all (gate)))
    :effect (and
      (at end (seated))))
  (:durative-action handover-1
    :parameters ()
    :duration (= ?duration 10)
    :condition (and)
    :effect (and
      (at end (cleaned)))))
