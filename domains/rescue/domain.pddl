; A collapsed building. Nobody digs before the ruins are scanned and mapped, and rubble must be
; hauled off before an area is clear. Any swarm robot can scan, so scan does not name one.
(define (domain rescue)
  (:requirements :typing :durative-actions :numeric-fluents :universal-preconditions)
  (:types sector area)
  (:predicates
    (scanned ?s - sector) (mapped)
    (digger-at ?a - area) (truck-at ?a - area) (track ?from ?to - area) (road ?from ?to - area)
    (collapsed ?a - area) (loose ?a - area) (clear ?a - area)
    (trapped ?a - area) (treated ?a - area))
  (:functions
    (dig-time ?a - area)
    (fuel)      ; litres that the digger has burnt on the move
    (dug)       ; minutes of digging so far
    (waited))   ; minutes of digging that survivors sat through

  (:durative-action scan
    :parameters (?s - sector)
    :duration (= ?duration 10)
    :effect (at end (scanned ?s)))

  (:durative-action map-ruins
    :duration (= ?duration 2)
    :condition (at start (forall (?s - sector) (scanned ?s)))
    :effect (at end (mapped)))

  (:durative-action crawl
    :parameters (?from ?to - area)
    :duration (= ?duration 6)
    :condition (and (at start (digger-at ?from)) (at start (track ?from ?to)))
    :effect (and (at start (not (digger-at ?from))) (at end (digger-at ?to)) (at end (increase (fuel) 4))))

  (:durative-action dig
    :parameters (?a - area)
    :duration (= ?duration (dig-time ?a))
    :condition (and (at start (mapped)) (at start (collapsed ?a)) (over all (digger-at ?a)))
    :effect (and (at start (not (collapsed ?a))) (at end (loose ?a)) (at end (increase (dug) (dig-time ?a)))))

  (:durative-action drive
    :parameters (?from ?to - area)
    :duration (= ?duration 4)
    :condition (and (at start (truck-at ?from)) (at start (road ?from ?to)))
    :effect (and (at start (not (truck-at ?from))) (at end (truck-at ?to))))

  (:durative-action haul
    :parameters (?a - area)
    :duration (= ?duration 8)
    :condition (and (at start (loose ?a)) (over all (truck-at ?a)))
    :effect (and (at start (not (loose ?a))) (at end (clear ?a))))

  (:durative-action treat
    :parameters (?a - area)
    :duration (= ?duration 15)
    :condition (and (at start (clear ?a)) (at start (trapped ?a)))
    :effect (and (at start (not (trapped ?a))) (at start (increase (waited) (dug))) (at end (treated ?a)))))
