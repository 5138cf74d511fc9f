(define (domain d) (:predicates (cleaned) (gate) (briefed) (seated)) (:functions )
(:durative-action brief :parameters () :duration (= ?duration 30) :condition (and ) :effect (and (at end (briefed))))
(:durative-action seat :parameters () :duration (= ?duration 20) :condition (and (at start (cleaned)) (at start (briefed)) (over all (gate))) :effect (and (at end (seated)))))