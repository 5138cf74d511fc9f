; Technicians. They know nothing of robots or parcels.
(define (domain facilities)
  (:requirements :typing :durative-actions :timed-initial-literals)
  (:types tech room lift)
  (:predicates (free ?t - tech) (lift_ready ?l - lift) (powered ?l - lift) (door_open ?a - room)
               (inspected ?a - room))
  (:durative-action enable_lift
    :parameters (?t - tech ?l - lift)
    :duration (= ?duration 8)
    :condition (and (at start (free ?t)) (over all (powered ?l)))
    :effect (and (at start (not (free ?t))) (at end (free ?t)) (at end (lift_ready ?l))))
  (:durative-action hold_door
    :parameters (?t - tech ?a - room)
    :duration (= ?duration 10)
    :condition (at start (free ?t))
    :effect (and (at start (not (free ?t))) (at start (door_open ?a)) (at end (not (door_open ?a))) (at end (free ?t))))
  (:durative-action inspect
    :parameters (?t - tech ?a - room)
    :duration (= ?duration 15)
    :condition (at start (free ?t))
    :effect (and (at start (not (free ?t))) (at end (free ?t)) (at end (inspected ?a)))))
