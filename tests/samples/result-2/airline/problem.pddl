(define (problem p)
  (:domain d)
  (:init
    (gate)
    (at 90 (not (gate))))
  (:goal (seated))
  (:constraints (and
      (within 28 (cleaned)))))
