; Vans bring parcels to quays, and boats carry them across. Each has roads or lanes that only it knows.
(define (domain islands)
  (:requirements :typing :durative-actions :fluents :multi-agent :unfactored-privacy)
  (:types parcel place carrier - object
          van boat - carrier)
  (:predicates
    (lies ?p - parcel ?x - place)
    (:private ?c - carrier
      (at ?c - carrier ?x - place)
      (route ?c - carrier ?x ?y - place)
      (aboard ?p - parcel ?c - carrier)))
  (:functions (total-cost) (:private ?b - boat (diesel ?b - boat)))
  (:durative-action drive
    :agent ?v - van
    :parameters (?x ?y - place)
    :duration (= ?duration 10)
    :condition (and (at start (at ?v ?x)) (at start (route ?v ?x ?y)))
    :effect (and (at start (not (at ?v ?x))) (at end (at ?v ?y)) (at end (increase (total-cost) 1))))
  (:durative-action sail
    :agent ?b - boat
    :parameters (?x ?y - place)
    :duration (= ?duration 30)
    :condition (and (at start (at ?b ?x)) (at start (route ?b ?x ?y)) (over all (>= (diesel ?b) 0)))
    :effect (and (at start (not (at ?b ?x))) (at end (at ?b ?y)) (at end (increase (total-cost) 5))
                 (decrease (diesel ?b) (* #t 1))))
  (:durative-action load
    :agent ?c - carrier
    :parameters (?p - parcel ?x - place)
    :duration (= ?duration 2)
    :condition (and (at start (lies ?p ?x)) (over all (at ?c ?x)))
    :effect (and (at start (not (lies ?p ?x))) (at end (aboard ?p ?c))))
  (:durative-action unload
    :agent ?c - carrier
    :parameters (?p - parcel ?x - place)
    :duration (= ?duration 2)
    :condition (and (at start (aboard ?p ?c)) (over all (at ?c ?x)))
    :effect (and (at start (not (aboard ?p ?c))) (at end (lies ?p ?x)))))
