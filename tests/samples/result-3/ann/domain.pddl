(define (domain d)
  (:requirements :strips :typing :durative-actions)
  (:predicates
    (crane)
    (up1)
    (up2)
    (swept1)
    (swept2))
  (:durative-action lift-a1
    :parameters ()
    :duration (= ?duration 10)
    :condition (and
      (at start (crane)))
    :effect (and
      (at start (not (crane)))
      (at end (crane))
      (at end (up1))))
  (:durative-action lift-a2
    :parameters ()
    :duration (= ?duration 10)
    :condition (and
      (at start (crane)))
    :effect (and
      (at start (not (crane)))
      (at end (crane))
      (at end (up2))))
  (:durative-action sweep-a1
    :parameters ()
    :duration (= ?duration 7)
    :condition (and
      (at start (up1)))
    :effect (and
      (at end (swept1))))
  (:durative-action sweep-a2
    :parameters ()
    :duration (= ?duration 7)
    :condition (and
      (at start (up1)))
    :effect (and
      (at end (swept2))))
  (:durative-action handover-2
    :parameters ()
    :duration (= ?duration 10)
    :condition (and
      (at start (crane)))
    :effect (and
      (at start (not (crane)))
      (at end (crane))))
  (:durative-action handover-3
    :parameters ()
    :duration (= ?duration 10)
    :condition (and
      (at start (crane)))
    :effect (and
      (at start (not (crane)))
      (at end (crane)))))
