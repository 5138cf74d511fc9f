(define (domain d) (:predicates (made0) (made1) (made2)) (:functions )
)