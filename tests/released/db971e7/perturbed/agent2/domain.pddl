(define (domain haulage)
  (:requirements :strips :typing :fluents :durative-actions)
  (:types
    truck - object
    place - object)
  (:predicates
    (at ?t - truck ?p - place)
    (road ?from - place ?to - place)
    (stocked ?p - place)
    (loaded ?t - truck)
    (open ?p - place)
    (supplied ?p - place)
    (weighed ?t - truck))
  (:functions
    (drive-time ?from - place ?to - place)
    (toll ?from - place ?to - place)
    (spent))
  (:durative-action load
    :parameters (?t - truck ?p - place)
    :duration (= ?duration 10)
    :condition (and
      (at start (stocked ?p))
      (over all (at ?t ?p)))
    :effect (and
      (at start (not (stocked ?p)))
      (at end (loaded ?t))))
  (:durative-action drive
    :parameters (?t - truck ?from - place ?to - place)
    :duration (= ?duration (drive-time ?from ?to))
    :condition (and
      (at start (at ?t ?from))
      (at start (road ?from ?to)))
    :effect (and
      (at start (not (at ?t ?from)))
      (at end (at ?t ?to))
      (at end (increase (spent) (toll ?from ?to)))))
  (:durative-action weigh
    :parameters (?t - truck)
    :duration (= ?duration 5)
    :condition (and
      (over all (loaded ?t)))
    :effect (and
      (at end (weighed ?t))))
  (:durative-action unload
    :parameters (?t - truck ?p - place)
    :duration (= ?duration 15)
    :condition (and
      (at start (loaded ?t))
      (over all (open ?p)))
    :effect (and
      (at start (not (loaded ?t)))
      (at end (supplied ?p)))))
