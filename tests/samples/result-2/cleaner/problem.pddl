(define (problem p)
  (:domain d)
  (:init
    (gate)
    (at 90 (not (gate))))
  (:goal (and)))
