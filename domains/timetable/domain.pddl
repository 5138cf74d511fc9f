; Travel by services that leave at set times. Times are hours after midnight.
(define (domain timetable)
  (:requirements :typing :durative-actions :numeric-fluents :timed-initial-literals)
  (:types city service)
  (:predicates (in ?c - city) (runs ?s - service ?from ?to - city) (boarding ?s - service))
  (:functions (hours ?s - service) (fare ?s - service) (strain ?s - service) (spent) (fatigue))
  (:durative-action take
    :parameters (?s - service ?from ?to - city)
    :duration (= ?duration (hours ?s))
    :condition (and (at start (in ?from)) (at start (runs ?s ?from ?to)) (at start (boarding ?s)))
    :effect (and (at start (not (in ?from))) (at end (in ?to))
                 (at start (increase (spent) (fare ?s))) (at end (increase (fatigue) (strain ?s))))))
