(define (problem p)
  (:domain d)
  (:init
    (crane))
  (:goal (and (up1) (swept1))))
