(define (domain d)
  (:requirements :strips :typing :fluents :durative-actions)
  (:predicates
    (made0)
    (made1)
    (made2)
    (secret-idle0))
  (:functions
    (secret-bill0))
  (:durative-action secret-make0-0
    :parameters ()
    :duration (= ?duration 4)
    :condition (and
      (at start (secret-idle0)))
    :effect (and
      (at start (not (secret-idle0)))
      (at end (secret-idle0))
      (at end (made0))
      (at end (increase (secret-bill0) 900))))
  (:durative-action secret-make0-1
    :parameters ()
    :duration (= ?duration 4)
    :condition (and
      (at start (secret-idle0)))
    :effect (and
      (at start (not (secret-idle0)))
      (at end (secret-idle0))
      (at end (made1))
      (at end (increase (secret-bill0) 900))))
  (:durative-action secret-make0-2
    :parameters ()
    :duration (= ?duration 4)
    :condition (and
      (at start (secret-idle0)))
    :effect (and
      (at start (not (secret-idle0)))
      (at end (secret-idle0))
      (at end (made2))
      (at end (increase (secret-bill0) 900)))))
