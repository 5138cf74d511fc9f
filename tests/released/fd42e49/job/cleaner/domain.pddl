(define (domain d) (:predicates (cleaned) (gate) (has-mop)) (:functions )
(:durative-action fetch-mop :parameters () :duration (= ?duration 2) :condition (and ) :effect (and (at end (has-mop))))
(:durative-action swab :parameters () :duration (= ?duration 10) :condition (and (at start (has-mop))) :effect (and (at end (cleaned)))))