(define (problem monday) (:domain errand)
  (:init (home) (= (total-cost) 0)) (:goal (there)) (:metric minimize (total-cost)))
