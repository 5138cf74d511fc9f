; Each piece is cut on the one saw, then painted, and then left to dry. Painting needs some of the booth's floor.
(define (domain workshop)
  (:requirements :typing :durative-actions :numeric-fluents)
  (:types piece)
  (:predicates (saw-free) (cut ?p - piece) (painted ?p - piece) (dry ?p - piece))
  (:functions (floor) (size ?p - piece) (saw-time ?p - piece) (dry-time ?p - piece))

  (:durative-action saw
    :parameters (?p - piece)
    :duration (= ?duration (saw-time ?p))
    :condition (at start (saw-free))
    :effect (and (at start (not (saw-free))) (at end (saw-free)) (at end (cut ?p))))

  (:durative-action paint
    :parameters (?p - piece)
    :duration (= ?duration 30)
    :condition (and (at start (cut ?p)) (at start (>= (floor) (size ?p))))
    :effect (and (at start (decrease (floor) (size ?p)))
                 (at end (increase (floor) (size ?p))) (at end (painted ?p))))

  (:durative-action dry
    :parameters (?p - piece)
    :duration (= ?duration (dry-time ?p))
    :condition (at start (painted ?p))
    :effect (at end (dry ?p))))
