(define (domain errand) (:requirements :strips :action-costs)
  (:predicates (home) (there)) (:functions (total-cost))
  (:action walk :precondition (home) :effect (and (not (home)) (there) (increase (total-cost) 4))))
