; Delivery robots. Someone else has to make a lift ready and hold a door.
(define (domain fleet)
  (:requirements :typing :durative-actions :numeric-fluents)
  (:types robot parcel room lift)
  (:predicates (robot_at ?r - robot ?a - room) (parcel_at ?p - parcel ?a - room) (holding ?r - robot ?p - parcel)
               (serves ?l - lift ?a - room) (lift_ready ?l - lift) (door_open ?a - room))
  (:functions (ride_time ?l - lift))
  (:durative-action pick
    :parameters (?r - robot ?p - parcel ?a - room)
    :duration (= ?duration 5)
    :condition (and (at start (parcel_at ?p ?a)) (over all (robot_at ?r ?a)))
    :effect (and (at start (not (parcel_at ?p ?a))) (at end (holding ?r ?p))))
  (:durative-action ride
    :parameters (?r - robot ?l - lift ?a ?b - room)
    :duration (= ?duration (ride_time ?l))
    :condition (and (at start (robot_at ?r ?a)) (at start (serves ?l ?a)) (at start (serves ?l ?b)) (over all (lift_ready ?l)))
    :effect (and (at start (not (robot_at ?r ?a))) (at end (robot_at ?r ?b))))
  (:durative-action drop
    :parameters (?r - robot ?p - parcel ?a - room)
    :duration (= ?duration 5)
    :condition (and (at start (holding ?r ?p)) (over all (robot_at ?r ?a)) (over all (door_open ?a)))
    :effect (and (at start (not (holding ?r ?p))) (at end (parcel_at ?p ?a)))))
